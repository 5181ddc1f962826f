// A mart's query, analysed against the tables as they are now.  Each run makes its own.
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

// A column whose day is proved to say which dates of a query's result a row bears on.  The day of a
// timestamptz is that in the mart's zone.
struct Dating {
  AttrNumber column;
  Oid type;
  DateEncoding encoding;
  pg::DateType read_as;
  DateMap map;

  // Nothing unless the column, of that type, holds dates.
  static std::optional<Dating> of(const analysis::Origin& origin, Oid type);
  // The column, as analysis::ScanKey has it.
  [[nodiscard]] Node* expression() const;
  [[nodiscard]] BusinessDate day_of(pg::Value value, pg::TimeZone& zone) const {
    return pg::day_of(read_as, {value.datum, value.is_null}, zone);
  }
};

// One appearance of a table in the query.
struct Leaf {
  analysis::TableReference scan;
  // Nothing if the table is not watched.
  std::optional<Input> input;
  AttrNumber date_column = InvalidAttrNumber;
  // From the table's business date to the mart's date, if the one comes from the other.
  std::optional<DateMap> map = {};
  // Why the business date of a change does not say which dates it touches, if it does not.
  std::string obstacle = {};
  // Whether its rows can change any date, although the map leads them to one.
  bool mixes_dates = false;
  // By the business date if that is proved, or else by any other column that is.
  std::optional<Dating> dating = {};

  [[nodiscard]] bool is_proved() const { return obstacle.empty(); }
  [[nodiscard]] bool spreads() const { return is_proved() && map && map->spreads(); }
  // The dates that a change to some of its business dates may affect.
  [[nodiscard]] DateSet dates_affected(const DateSet& dates) const {
    return is_proved() && map ? map->image(dates) : DateSet::everything();
  }
  // Capture takes the day of a moment in its source's zone, and the query in the mart's.
  [[nodiscard]] DateMap into_zone(const pg::TimeZone& zone) const;
  // Lets through the rows that those dates of the result need.  Null if that may be any.
  [[nodiscard]] Node* condition_for(const DateSet& dates, const pg::TimeZone& zone) const;
};

// Past this many scans of tables, a WITH query that is used twice is not copied for each use.
inline constexpr std::size_t kMaxInlinedScans = 50;

struct Expanded {
  Query* query;
  std::vector<analysis::ClockBound> clock_bounds;
};

// Stands for today where a query is only looked at.
inline Day any_day() { return Day{}; }

// Expands views and WITH queries as the current role, and refuses what is not deterministic.
Expanded expand(Query* definition, const std::string& mart, const std::function<Day()>& today,
                std::size_t max_scans = kMaxInlinedScans);
std::vector<Leaf> leaves_of(Query* expanded);
// Works out each leaf's map to an output column.
void trace(std::vector<Leaf>& leaves, Query* expanded, const analysis::DateOutput& output,
           analysis::Formulas formulas = analysis::Formulas::excluded);
// Makes a query with those scans read only what the dates need.  It can still give rows of other
// dates, computed from part of what they need.
void restrict_to(Query* query, const std::vector<Leaf>& leaves, const DateSet& dates,
                 const pg::TimeZone& zone);
std::vector<Oid> tables_of(const std::vector<Leaf>& leaves);
// Column 0 stands for all.  Nothing if one of them cannot be copied.
std::optional<std::vector<pg::TableColumn>> columns_to_copy(Oid table,
                                                            const std::set<AttrNumber>& needed);

using pg::RowHandler;

class MartPlan {
 public:
  // Locks the tables.  Fails if the mart is broken.
  explicit MartPlan(catalog::Mart mart);

  [[nodiscard]] const catalog::Mart& mart() const { return mart_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const std::vector<Leaf>& leaves() const { return leaves_; }
  // The date column of its query, if it has one.
  [[nodiscard]] std::optional<analysis::DateOutput> date_output() const;
  // Once each, in order of id.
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
  // What has changed in the mart's dates since it took another day for that.
  [[nodiscard]] analysis::ClockBound::Turn turn_since(Day day) const;

  // The mart dates that a change to an input's dates may affect.
  [[nodiscard]] DateSet dates_affected(TableId input, const DateSet& dates) const;

  [[nodiscard]] pg::AsRole as_owner() const { return {owner_, mart_.config.time_zone}; }

  // For work on the rows of its tables, on behalf of the role that made the plan.
  [[nodiscard]] const pg::PrivateErrors& errors() const { return errors_; }

  // Gives whether it succeeded.  A query that we derive may fail where the mart's own does not: on
  // a row that has since been corrected, or by meeting a row before the condition that keeps it
  // out.  If the fault is real, the mart's own query reports it.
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
  // A condition on the table, as "m", from which the planner can tell which of its partitions have
  // those dates.  It adds what it needs to `parameters`.  It lets other dates through as well.
  [[nodiscard]] std::string partition_filter(const DateSet& dates,
                                             std::vector<pg::Value>& parameters) const;
  // Runs a SELECT that finds rows of the table by index.  It keeps the plan, unless that would have
  // to cover every partition.  Call it as the owner.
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
