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
void inline_ctes(Query* query);

// Makes those views count as tables from here on, and hides the tables behind them.
void seal_views(Query* query, const std::function<bool(Oid view)>& is_source);

// These need a rewritten query whose WITH queries are inlined.
std::vector<TableReference> scans_of(Query* query);
// The scans of tables, then those of named rows.
std::vector<TableReference> inputs_of(Query* query);
std::vector<Origin> origins_of(Query* query, AttrNumber output, const pg::TimeZone& zone,
                               Formulas formulas);

}  // namespace late_arrival::analysis
