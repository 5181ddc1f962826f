// Which columns of its tables each mart wants copied when their rows change.
//
// A request takes no lock, so a write that began before it may copy too little.  Each mark names
// the columns that it has, and a run rebuilds the dates of a mark that lacks one.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/ids.hpp"
#include "pg/table.hpp"

namespace late_arrival::catalog::copy_requests {

// Column numbers, in order.  A mart that only counts rows wants them copied with no columns.
using Columns = std::vector<std::int32_t>;
using Request = std::map<TableId, Columns>;

void add(Request& request, TableId table, const std::vector<pg::TableColumn>& columns);

// What all marts together want of the table.  Nothing if none wants its rows.
std::optional<Columns> of_table(TableId table);

bool is_wanted_as_evidence(TableId table);

// A mart has a request for its runs, and one for changed_rows() if it has final dates.
enum class Use : std::uint8_t { runs, evidence };

// Replaces the mart's request, and has writers take note.  Needs the mart's lock.
void save(TableId mart, Use use, const Request& request);

}  // namespace late_arrival::catalog::copy_requests
