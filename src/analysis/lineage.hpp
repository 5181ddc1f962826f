// src/analysis reads the tree of a mart's query, and proves what a change to one of its tables can
// affect.  Where it has no proof, a run recomputes more, so a missing proof costs only time.
//
// This file finds which dates of its tables a date of the result depends on.  Take this query:
//
//   SELECT date_trunc('month', s.sold_on)::date AS month, t.state, sum(s.amount * r.rate)
//   FROM sales s JOIN rates r ON r.day = s.sold_on JOIN stores t USING (store)
//   GROUP BY 1, 2
//
// origins_of() follows "month" down to sales.sold_on, and then through the join condition to
// rates.day.  Both get a DateMap that truncates to the month.  So a sale or a rate for 12 March
// affects only the rows of 1 March, and rebuilding those reads only March from both tables.  The
// search never reaches stores: by this proof, a change there may affect every date.
//
// The proof holds because a filter on an output column can be applied before joins, grouping,
// DISTINCT and set operations, with the same result.
//
// Terms used throughout the directory:
//
//   level        one Query node: the query itself, or one of its subqueries
//   entry        an item of a level's range table, such as a table or a subquery in FROM
//   scan         one appearance of a table in the query; a self-join has two
//   scope        a node of a level's join tree, with everything under it
//   base terms   an expression after pg::in_base_terms()
//   rewritten    a query after pg::rewrite(), so with its views expanded
//
// The other files:
//
//   date_expression, formulas     what an expression does to a date
//   joins, date_bounds,           how joins, grouping and window functions relate dates
//     grouping, windows
//   restriction, clock_bounds     limiting a scan to some dates; conditions on current_date
//   linearity, aggregation,       what a delta needs: whether changed rows can be processed alone,
//     numbers, needed_columns       how to split off a GROUP BY, and which columns to copy
//   key_flow, key_joins,          which rows of other tables a changed row can join to
//     key_routes
//   grain                         the columns that identify a row of the result
//   determinism, clock_words,     making sure that the same rows always give the same result
//     ties
//   hidden_operators, respelling  storing a query so that search_path cannot change its meaning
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

// A column of a scan that the output's date comes from, or is joined to.  For a scan of
// pg::NamedRows, `scan.table` is InvalidOid.
struct Origin {
  TableReference scan;
  AttrNumber column;
  // How it is read, if it is an integer.
  DateEncoding encoding;
  // From the column's day to the output's.
  DateMap map;
  // Why the map is no proof, in words for the user.  Empty if it is one.
  std::string obstacle;
  // Whether rows of any other date can change a date's result, as with LIMIT.
  bool mixes_dates;
};

// Whether the maps may include steps that are evaluated instead of proved: see
// analysis/formulas.hpp.
enum class Formulas : bool { excluded, included };

// Replaces each use of a WITH query with a copy of it, so that each use can be restricted to
// different dates.  The copies multiply when each WITH query uses the one before it twice.  So the
// query is left as it is if it would get more than `max_scans` scans, and more than twice as many
// as it has.
void inline_ctes(Query* query, std::size_t max_scans);

// Marks the views that are tracked as sources.  The analysis then treats each as a table, and does
// not look at the tables behind it.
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
// Whether an expression in one of the query's levels is proved to fall on the same day as the date
// output.
bool has_day_of(Query* query, const DateOutput& output, const Query* level, const Node* expression);

}  // namespace late_arrival::analysis
