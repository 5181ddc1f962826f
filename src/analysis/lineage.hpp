// Proves which dates of its tables a date of a query's result depends on.
//
// A filter on an output column commutes with joins, grouping, DISTINCT and set operations.  So the
// proof follows the column down through them to a table's column, and sideways through the join
// conditions that equate it with another.  A scan that it does not reach has no proof: a change
// there touches the whole result, and a rebuild reads all of it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/date_map.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::analysis {

// One appearance of a table in a query.
struct TableReference {
  Query* query;
  int entry;
  Oid table;

  bool operator==(const TableReference&) const = default;
};

inline RangeTblEntry* entry_of(const TableReference& scan) {
  return static_cast<RangeTblEntry*>(list_nth(scan.query->rtable, scan.entry - 1));
}

// A column of a scan that an output column comes from, or is joined to.  A scan of named rows has
// no table.
struct Origin {
  TableReference scan;
  AttrNumber column;
  // How it is read, if it is an integer.
  DateEncoding encoding;
  // From the column's day to the output's.
  DateMap map;
  // What keeps the map from being a proof, if anything does.
  std::string obstacle;
  // Whether rows of any other date can change a date's result, as with LIMIT.
  bool mixes_dates;
};

// Whether maps may hold formulas, and so be no proof: see analysis/formulas.hpp.
enum class Formulas : bool { excluded, included };

// Gives each use of a WITH query its own copy, so that each can be restricted on its own terms.
// Copies multiply when each WITH query uses the one before it twice.  If they would make the query
// read more than `max_scans` tables, it is left as it is.
void inline_ctes(Query* query, std::size_t max_scans);

// Makes those views count as tables from here on, and hides the tables behind them.
void seal_views(Query* query, const std::function<bool(Oid view)>& is_source);

// These need a rewritten query whose WITH queries are inlined.
std::vector<TableReference> scans_of(Query* query);
// The scans of tables, then those of named rows.
std::vector<TableReference> inputs_of(Query* query);

// The date column of a query's result.
struct DateOutput {
  AttrNumber column;
  DateEncoding encoding;
  pg::TimeZone zone;
};

std::vector<Origin> origins_of(Query* query, const DateOutput& output,
                               Formulas formulas = Formulas::excluded);
// Whether an expression of one of the query's levels is proved to have the day of the output.
bool has_day_of(Query* query, const DateOutput& output, const Query* level, const Node* expression);

}  // namespace late_arrival::analysis
