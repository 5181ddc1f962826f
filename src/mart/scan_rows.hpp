// Reads some rows of one scan of a query, apart from the rest of the query: as they are, or as they
// were before the pending changes.
//
// Expressions over a scan's rows are those of analysis::ScanKey.
#pragma once

#include <memory>
#include <vector>

#include "analysis/lineage.hpp"
#include "core/date_set.hpp"
#include "mart/budget.hpp"
#include "mart/changed_rows.hpp"
#include "mart/key_set.hpp"

namespace late_arrival::mart {

// The rows of a scan that matter.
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
  // The query's conditions cannot be tried on changed rows that have nothing but their keys.
  bool has_only_keys = false;
};

// It leaves out the rows that the query's own conditions on the scan would.
class ScanRows {
 public:
  // Its named rows get the name, which must last.
  ScanRows(const ScanSource& source, Limits limits, Budget& budget, const char* name = "scanned");

  [[nodiscard]] const Limits& limits() const { return limits_; }

  // The rows that came or went.
  void select_changed(const std::vector<Node*>& outputs, const pg::RowHandler& on_row) const;
  // Adds the changed rows of one side, with all their columns.  Gives false, and adds none, if
  // there is no condition to choose them by.
  bool choose_changed(Side side, const pg::NamedRows& chosen) const;  // NOLINT(*-use-nodiscard)
  // The rows that are there, and those that went.
  void select_past_and_present(const std::vector<Node*>& outputs, const pg::RowHandler& on_row);

  // These can stand in for the scan.  The first is for stored groups alone, and may have groups
  // outside the limits.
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
