// Which columns of its tables each mart wants copied into the journal when their rows change.
//
// Saving a request does not lock the tables, so a write that is already under way may copy too few
// columns.  That is safe: each mark lists the columns that it has, and a run rebuilds the dates of
// a mark that lacks one.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/ids.hpp"
#include "pg/table.hpp"

namespace late_arrival::catalog::copy_requests {

// Column numbers, sorted.  The list may be empty: a mart that only counts rows needs no column.
using Columns = std::vector<std::int32_t>;
using Request = std::map<TableId, Columns>;

void add(Request& request, TableId table, const std::vector<pg::TableColumn>& columns);

// What all marts together want of the table.  Nothing if none wants its rows.
std::optional<Columns> of_table(TableId table);

bool is_wanted_as_evidence(TableId table);

// A mart has one request for its runs.  If it has final dates, it has a second for the evidence
// that changed_rows() shows.
enum class Use : std::uint8_t { runs, evidence };

// Replaces the mart's request, and invalidates what writers have cached.  Needs the mart's lock.
void save(TableId mart, Use use, const Request& request);

}  // namespace late_arrival::catalog::copy_requests
