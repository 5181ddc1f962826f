// Baselines: copies of all of a mart's rows, as they were after a run.
//
// A baseline and the audit rows after it give every later state without the mart's table.  So the
// audit can say what was signed after the table has been edited or dropped.  The first run stores
// one.  So does a run that brings the audit rows since the last to four times its size, which keeps
// reading a past state from costing more as history grows.
//
// A baseline's `columns` is "format 1", then each column's name, form and type modifier.  Each of
// its rows is a business date, the refreshed column, and a value for each column: see
// pg/packing.hpp.  With no columns, the row has one JSON object in their place.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "audit/chain.hpp"
#include "catalog/marts.hpp"
#include "pg/json.hpp"
#include "pg/table_writer.hpp"

namespace late_arrival::audit {

struct CopiedColumn {
  std::string name;
  pg::Form form;
  std::int32_t typmod;
  pg::JsonEncoder encoder{pg::type_with(form)};
};

// A row of a baseline, or of the table in the same form.
struct CopiedRow {
  BusinessDate date;
  std::optional<pg::Instant> refreshed_at;
  const std::vector<CopiedColumn>& columns;
  // One that is not plain is jsonb.
  std::span<const pg::Value> values;

  [[nodiscard]] pg::JsonMembers members(pg::TimeZone& zone) const;
};
using CopiedRowHandler = std::function<void(const CopiedRow&)>;

// It needs no more than the table, so it works on a mart that is broken.
void read_table(const catalog::Mart& mart, const pg::HeldSnapshot& snapshot,
                const CopiedRowHandler& on_row);

struct Baseline {
  RunId run;
  // Its names are those of that run's time.
  RunId stored_by;
};

// In order.
std::vector<Baseline> baselines_of(TableId mart, const pg::HeldSnapshot& snapshot);
void read_baseline(TableId mart, RunId run, const pg::HeldSnapshot& snapshot,
                   const CopiedRowHandler& on_row);
// Whether any has a column of that name.
bool has_baseline_with(TableId mart, const std::string& column);
void remove_baselines_before(TableId mart, RunId run);

class BaselineWriter {
 public:
  BaselineWriter(TableId mart, Baseline baseline);

  // All rows must have the same columns.
  void add(const CopiedRow& row);
  pg::Digest finish();
  [[nodiscard]] std::int64_t rows() const { return rows_; }

 private:
  void set_aside();

  TableId mart_;
  Baseline baseline_;
  std::int64_t rows_ = 0;
  pg::Packer columns_;
  pg::Packer part_;
  // Rows come from a statement during which nothing may be written.
  pg::NamedRows parts_;
};

}  // namespace late_arrival::audit
