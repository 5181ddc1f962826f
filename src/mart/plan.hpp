// The mart module knows what a mart's query means: which tables it reads, which of its dates a
// change affects, and how its result differs from the mart's table.
//
// Take "SELECT date_trunc('month', sold_on) AS month, sum(amount) FROM sales GROUP BY 1".  Its plan
// has one "leaf", the scan of sales, with a map from sold_on to month.  A pending mark for 12 March
// affects the mart date 1 March.  To rebuild that date, the plan runs the query with sales
// restricted to 1 to 31 March.  The result is compared with the table's rows for 1 March.
//
// The query:
//   plan, table_rows  the analysed query, and reading the mart's table; each run makes a new plan
//   definition        the stored query, which is a view
//   shape             the table's columns: grain, date and measures
//   additive          which measures are sums or counts
//   inputs            the tables and marts that it reads; subscribing to them; locking marts
//   health, repair    whether those still have their triggers, and mending that
//
// From marks to dates:
//   pending           the mart dates of each pending mark
//   reach, walk       following changed rows through joins to rows that have a date
//   calendar          mapping dates through a calendar table
//   repeated_rows     counting a row once although it arrives through several marts
//   old_members       the dates of a dimension's marks from version 0.1.0
//
// Reading few rows, here and for src/delta:
//   changed_rows      the copies in marks, as rows that a query can read
//   scan_rows         part of a table, as it is or as it was before the pending changes
//   key_set           the key values that select that part
//   budget            giving up when this costs more than a rebuild
//
// Comparing with the table:
//   row_changes       the mart rows that a delta removes and adds, and the table's matching rows
//   grain_index       the index that finds those
//   comparison        the difference between the query's rows and the table's
//   progress          how far a run has got
//
// When a table or view is replaced:
//   detour            pointing the query at the replacement
//   meaning           whether the query still means the same
//   named_columns     whether its text can safely be parsed again
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/clock_bounds.hpp"
#include "analysis/lineage.hpp"
#include "core/date_map.hpp"
#include "mart/changed_rows.hpp"
#include "mart/inputs.hpp"
#include "mart/shape.hpp"
#include "pg/private_errors.hpp"
#include "pg/query.hpp"
#include "pg/session.hpp"

namespace late_arrival::mart {

// A date column of a scan, with a proof that a row can affect only the result dates that `map`
// gives for the row's day.  The day of a timestamptz is taken in the mart's time zone.
struct Dating {
  AttrNumber column;
  Oid type;
  DateEncoding encoding;
  pg::DateType read_as;
  DateMap map;

  // Nothing unless the column, of that type, holds dates.
  static std::optional<Dating> of(const analysis::Origin& origin, Oid type);
  // The column as an expression, in the form that analysis::ScanKey uses.
  [[nodiscard]] Node* expression() const;
  [[nodiscard]] BusinessDate day_of(pg::Value value, pg::TimeZone& zone) const {
    return pg::day_of(read_as, {value.datum, value.is_null}, zone);
  }
};

// One appearance of a table in the query.  A self-join has two leaves for one table.
struct Leaf {
  analysis::TableReference scan;
  // Nothing if the table is not watched.
  std::optional<Input> input;
  AttrNumber date_column = InvalidAttrNumber;
  // From the table's business date to the mart's date, if the one comes from the other.
  std::optional<DateMap> map = {};
  // Empty if the leaf is "proved", which means that a change's business date tells which mart dates
  // it affects.  Otherwise the reason why not, worded for the user.
  std::string obstacle = {};
  // Whether a row can affect any date, although `map` gives it one, as under a window over all
  // dates.
  bool mixes_dates = false;
  // The business date if the leaf is proved.  Otherwise any other date column that can be proved.
  std::optional<Dating> dating = {};

  [[nodiscard]] bool is_proved() const { return obstacle.empty(); }
  // Whether a row also affects dates other than its own, as it does in a moving average.
  [[nodiscard]] bool spreads() const { return is_proved() && map && map->spreads(); }
  // The dates that a change to some of its business dates may affect.
  [[nodiscard]] DateSet dates_affected(const DateSet& dates) const {
    return is_proved() && map ? map->image(dates) : DateSet::everything();
  }
  // Maps days in the source's time zone, which marks have, to days in `zone`, which the query uses.
  [[nodiscard]] DateMap into_zone(const pg::TimeZone& zone) const;
  // A condition on the table that keeps the rows needed for those result dates.  Null if any row
  // may be needed.
  [[nodiscard]] Node* condition_for(const DateSet& dates, const pg::TimeZone& zone) const;
};

// Past this many scans of tables, a WITH query that is used twice is not copied for each use.
inline constexpr std::size_t kMaxInlinedScans = 50;

struct Expanded {
  Query* query;
  std::vector<analysis::ClockBound> clock_bounds;
};

// A stand-in for current_date, for callers that analyse a query without running it.
inline Day any_day() { return Day{}; }

// Expands views and WITH queries as the current role, and refuses what is not deterministic.
Expanded expand(Query* definition, const std::string& mart, const std::function<Day()>& today,
                std::size_t max_scans = kMaxInlinedScans);
std::vector<Leaf> leaves_of(Query* expanded);
// Works out each leaf's map to an output column.
void trace(std::vector<Leaf>& leaves, Query* expanded, const analysis::DateOutput& output,
           analysis::Formulas formulas = analysis::Formulas::excluded);
// Adds conditions to the query, whose scans must be the leaves, so that it reads only what the
// dates need.  It can still return rows for other dates.  Those may be wrong, and must be
// discarded.
void restrict_to(Query* query, const std::vector<Leaf>& leaves, const DateSet& dates,
                 const pg::TimeZone& zone);
std::vector<Oid> tables_of(const std::vector<Leaf>& leaves);
// The table's columns with those numbers, where 0 stands for all.  Nothing if one is a virtual
// generated column, which cannot be copied.
std::optional<std::vector<pg::TableColumn>> columns_to_copy(Oid table,
                                                            const std::set<AttrNumber>& needed);

using pg::RowHandler;

// A mart's query, analysed against the tables as they are now.
class MartPlan {
 public:
  // Locks the tables.  Fails if the mart is broken.
  explicit MartPlan(catalog::Mart mart);

  [[nodiscard]] const catalog::Mart& mart() const { return mart_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const std::vector<Leaf>& leaves() const { return leaves_; }
  // The date column of its query, if it has one.
  [[nodiscard]] std::optional<analysis::DateOutput> date_output() const;
  // The tables and marts that the query reads: once each, in order of id.
  [[nodiscard]] std::vector<Input> inputs() const;
  [[nodiscard]] std::vector<catalog::Source> polled_sources() const;
  // Whether the mart subscribes to exactly the tables that it reads.
  [[nodiscard]] bool is_subscribed() const;
  [[nodiscard]] bool reads_whole_rows() const;
  // Whether it chooses among rows that tie: see analysis/ties.hpp.
  [[nodiscard]] bool breaks_ties() const { return breaks_ties_; }

  // The columns of a leaf's table that the query reads anywhere.  Null if copies of the table's
  // changed rows cannot stand in for the leaf.
  [[nodiscard]] const WantedColumns* columns_read(const Leaf& leaf) const;
  [[nodiscard]] bool has_copies_for(const Leaf& leaf, const journal::Mark& mark) const;

  // The day that the query takes for current_date, if it uses that.
  [[nodiscard]] std::optional<Day> today() const { return today_; }
  // The dates that change or age out because current_date has moved from `day` to today().
  [[nodiscard]] analysis::ClockBound::Turn turn_since(Day day) const;

  // The mart dates that a change to an input's dates may affect.
  [[nodiscard]] DateSet dates_affected(TableId input, const DateSet& dates) const;

  [[nodiscard]] pg::AsRole as_owner() const { return {owner_, mart_.config.time_zone}; }

  // Guards work on the rows of the mart's tables, so that an error does not show their values to a
  // caller who may not read them: see pg/private_errors.hpp.
  [[nodiscard]] const pg::PrivateErrors& errors() const { return errors_; }

  // Runs `shortcut` in a subtransaction, and returns whether it succeeded.  A query that we derive
  // may fail where the mart's own does not: on a copy of a row that has since been corrected, or by
  // evaluating an expression before the condition that would exclude the row.  The caller then
  // falls back to the mart's own query, which reports the error if it is real.
  bool try_shortcut(const std::function<void()>& shortcut) const;  // NOLINT(*-use-nodiscard)

  // The query that the leaves are in.  It must not be changed or planned.
  [[nodiscard]] Query* analysed_query() const { return query_; }
  // A copy of the query, whose columns are those of the shape and whose scans are the leaves.
  [[nodiscard]] Query* query() const;
  // The leaves of a query that is made from parts of this one.  They have no maps yet.
  [[nodiscard]] std::vector<Leaf> leaves_in(Query* query) const;
  // Fails unless the mart's owner may run the query.
  void require_privileges() const;

  // The query's rows on those dates.
  void compute(const DateSet& dates, const pg::HeldSnapshot& snapshot,
               const RowHandler& on_row) const;
  // Whether an input has no rows at all on some of its own dates.
  [[nodiscard]] bool is_empty_on(TableId input, const DateSet& dates,
                                 const pg::HeldSnapshot& snapshot) const;
  // The table's rows on those dates, each followed by its tableoid and ctid.
  void read_table(const DateSet& dates, const pg::HeldSnapshot& snapshot,
                  const RowHandler& on_row) const;
  // Those of the dates on which the table has a row.
  [[nodiscard]] std::vector<BusinessDate> dates_in_table(std::vector<BusinessDate> dates,
                                                         const pg::HeldSnapshot& snapshot) const;
  // A condition on the mart's table, under the alias "m", that lets the planner prune partitions
  // without those dates.  It appends its values to `parameters`. Rows of other dates may pass it.
  [[nodiscard]] std::string partition_filter(const DateSet& dates,
                                             std::vector<pg::Value>& parameters) const;
  // Runs a SELECT that finds rows of the mart's table by index.  The plan is cached unless the
  // table is partitioned, since a cached plan would cover every partition.  Call it as the mart's
  // owner.
  void stream_by_index(const std::string& text, const pg::RowSets& named_rows,
                       const std::vector<pg::Value>& parameters, const pg::HeldSnapshot& snapshot,
                       const RowHandler& on_row) const;

 private:
  [[nodiscard]] std::pair<pg::Value, pg::Value> bounds_of(const std::vector<Day>& days) const;
  [[nodiscard]] Query* table_query(const DateSet& dates, const char* suffix) const;
  // Runs a query whose columns begin as the shape's do, and passes on its rows on those dates.
  void select(Query* query, const DateSet& dates, const pg::HeldSnapshot& snapshot,
              const RowHandler& on_row) const;

  catalog::Mart mart_;
  Shape shape_;
  Oid owner_;
  pg::PrivateErrors errors_;
  Query* query_ = nullptr;
  std::optional<Day> today_;
  std::vector<analysis::ClockBound> clock_bounds_;
  bool breaks_ties_ = false;
  std::vector<Leaf> leaves_;
  std::map<Oid, WantedColumns> columns_read_;
};

}  // namespace late_arrival::mart
