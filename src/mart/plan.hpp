// A mart's query, analysed against the tables as they are now.  Each run makes its own.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/lineage.hpp"
#include "core/date_map.hpp"
#include "mart/inputs.hpp"
#include "mart/shape.hpp"
#include "pg/private_errors.hpp"
#include "pg/query.hpp"
#include "pg/session.hpp"

namespace late_arrival::mart {

// One appearance of a table in the query.
struct Leaf {
  analysis::TableReference scan;
  // Nothing if the table is not watched.
  std::optional<Input> input;
  AttrNumber date_column = InvalidAttrNumber;
  // From the table's business date to the mart's date, if the one comes from the other.
  std::optional<DateMap> map = {};
  // Why a change to the table touches the whole mart, if it does.
  std::string obstacle = {};
  // Whether its rows can change any date, although the map leads them to one.
  bool mixes_dates = false;

  // For a dimension: the leaf whose rows look it up, and the columns that are equal in both.
  struct Join {
    std::size_t facts;
    std::vector<std::string> key;
    std::vector<std::string> references;
  };
  std::optional<Join> join = {};

  [[nodiscard]] bool is_proved() const { return obstacle.empty(); }
  [[nodiscard]] bool spreads() const { return is_proved() && map && map->spreads(); }
};

// Expands views and WITH queries as the current role, and refuses what is not deterministic.
Query* expand(Query* definition, const std::string& mart);
std::vector<Leaf> leaves_of(Query* expanded);
// Works out each leaf's map to an output column.
void trace(std::vector<Leaf>& leaves, Query* expanded, AttrNumber output, const pg::TimeZone& zone,
           analysis::Formulas formulas = analysis::Formulas::excluded);
// Makes a query with those scans read only what the dates need.  It can still give rows of other
// dates, computed from part of what they need.
void restrict_to(Query* query, const std::vector<Leaf>& leaves, const DateSet& dates);
std::vector<Oid> tables_of(const std::vector<Leaf>& leaves);

using pg::RowHandler;

class MartPlan {
 public:
  // Locks the tables.  Fails if the mart is broken.
  explicit MartPlan(catalog::Mart mart);

  [[nodiscard]] const catalog::Mart& mart() const { return mart_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const std::vector<Leaf>& leaves() const { return leaves_; }
  // Those that have a business date, with maps that may hold formulas.
  [[nodiscard]] std::vector<Leaf> dated_leaves_with_formulas() const;
  // Once each, in order of id.
  [[nodiscard]] std::vector<Input> inputs() const;
  [[nodiscard]] std::vector<catalog::Source> polled_sources() const;
  // Whether the mart subscribes to exactly the tables that it reads.
  [[nodiscard]] bool is_subscribed() const;
  [[nodiscard]] bool reads_whole_rows() const;

  // The mart dates that a change to an input's dates may affect.
  [[nodiscard]] DateSet dates_affected(TableId input, const DateSet& dates) const;

  [[nodiscard]] pg::AsRole as_owner() const { return {owner_, mart_.config.time_zone}; }

  // For work on the rows of its tables, on behalf of the role that made the plan.
  [[nodiscard]] const pg::PrivateErrors& errors() const { return errors_; }

  // A copy of the query, whose columns are those of the shape and whose scans are the leaves.
  [[nodiscard]] Query* query() const;
  // The leaves of a query that is made from parts of this one.  They have no maps yet.
  [[nodiscard]] std::vector<Leaf> leaves_in(Query* query) const;
  // Fails unless the mart's owner may run the query.
  void require_privileges() const;
  // Runs a query whose columns begin as the shape's do, and passes on its rows on those dates.
  void select(Query* query, const DateSet& dates, const pg::HeldSnapshot& snapshot,
              const RowHandler& on_row, const pg::RowSets& named_rows = {}) const;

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
  // Runs a SELECT that finds rows of the table by index, and keeps its plan.  Call it as the owner.
  void stream_by_index(const std::string& text, const pg::RowSets& named_rows,
                       const std::vector<pg::Value>& parameters, const pg::HeldSnapshot& snapshot,
                       const RowHandler& on_row) const;

 private:
  [[nodiscard]] Query* table_query(const DateSet& dates, const char* suffix) const;

  catalog::Mart mart_;
  Shape shape_;
  Oid owner_;
  pg::PrivateErrors errors_;
  Query* query_ = nullptr;
  std::vector<Leaf> leaves_;
};

}  // namespace late_arrival::mart
