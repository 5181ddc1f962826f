// Reads some rows of one scan of a query, apart from the rest of the query.  It can read them as
// they are, or as they were before the pending changes:
//
//   as they were = as they are - inserted rows + deleted rows
//
// Expressions over a scan's rows take the form that analysis::ScanKey uses.
#pragma once

#include <memory>
#include <vector>

#include "analysis/lineage.hpp"
#include "core/date_set.hpp"
#include "mart/budget.hpp"
#include "mart/changed_rows.hpp"
#include "mart/key_set.hpp"

namespace late_arrival::mart {

// Restricts a scan to the rows that are needed.
struct Limits {
  std::vector<std::shared_ptr<const KeySet>> keys = {};
  // For a table: a condition on its dates.  For stored groups: their days.
  Node* on_dates = nullptr;
  DateSet days = DateSet::everything();

  // Null if there is none.
  [[nodiscard]] Node* condition() const;
};

// Where the rows of a scan are.
struct ScanSource {
  analysis::TableReference scan;
  // Gives null if nothing is known to have changed.
  std::function<const ChangedRows*()> changes;
  // For a table, the columns that its changed rows have.
  const std::vector<pg::TableColumn>* columns = nullptr;
  // For stored groups: adds those within the limits to the rows, and perhaps others.
  std::function<void(const Limits&, const pg::NamedRows&, Budget&)> read_groups = {};
  // Set if the changed rows have only their key columns, as in marks from version 0.1.0.  The
  // query's own conditions cannot be tested on such rows.
  bool has_only_keys = false;
};

// The rows of a scan that are within the limits and pass the query's own conditions on that scan.
class ScanRows {
 public:
  // `name` is given to the sets of rows that it makes, and must outlive them.
  ScanRows(const ScanSource& source, Limits limits, Budget& budget, const char* name = "scanned");

  [[nodiscard]] const Limits& limits() const { return limits_; }

  // The inserted rows and the deleted ones.
  void select_changed(const std::vector<Node*>& outputs, const pg::RowHandler& on_row) const;
  // Adds to `chosen` the changed rows of one side that pass the conditions, with all their columns.
  // Returns false, and adds none, if there is no condition.
  bool choose_changed(Side side, const pg::NamedRows& chosen) const;  // NOLINT(*-use-nodiscard)
  // The current rows and the deleted ones, which together include every row as it was.
  void select_past_and_present(const std::vector<Node*>& outputs, const pg::RowHandler& on_row);

  // The rows as they are and as they were, in a form that can replace the scan in a query.
  // present() is only for stored groups, and may include groups outside the limits.
  const pg::NamedRows& present();
  const pg::NamedRows& past();

 private:
  void select_present(const std::vector<Node*>& outputs, const pg::RowHandler& on_row);
  void select_changed(bool gains, const std::vector<Node*>& outputs,
                      const pg::RowHandler& on_row) const;
  [[nodiscard]] Node* condition() const;

  const ScanSource& source_;
  Limits limits_;
  Budget& budget_;
  const char* name_;
  std::optional<pg::NamedRows> present_;
  std::optional<pg::NamedRows> past_;
};

// A column of a scan's rows, from 1.
Node* column_of(TupleDesc columns, int number);

}  // namespace late_arrival::mart
