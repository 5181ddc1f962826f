// Baselines: copies of all of a mart's rows, as they were after a run.
//
// A baseline and the audit rows after it give every later state without the mart's table.  So the
// audit can still show the closed figures after the table has been edited or dropped.  A mart's
// first run stores a baseline.  Another is stored when the audit rows since the last one reach four
// times its size, so that reading a past state does not get slower as history grows.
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
  // A value whose form is not plain (see pg/form.hpp) is given as jsonb.
  std::span<const pg::Value> values;

  [[nodiscard]] pg::JsonMembers members(pg::TimeZone& zone) const;
};
using CopiedRowHandler = std::function<void(const CopiedRow&)>;

// Reads the mart's table in the form of a baseline.  It does not use the query, so it works on a
// broken mart.
void read_table(const catalog::Mart& mart, const pg::HeldSnapshot& snapshot,
                const CopiedRowHandler& on_row);

struct Baseline {
  RunId run;
  // The run that stored it, whose time its column names are from.  That is `run` itself, except for
  // a baseline that archive_audit() stored.
  RunId stored_by;
};

// In order of run.
std::vector<Baseline> baselines_of(TableId mart, const pg::HeldSnapshot& snapshot);
void read_baseline(TableId mart, RunId run, const pg::HeldSnapshot& snapshot,
                   const CopiedRowHandler& on_row);
// Whether any baseline of the mart has a column of that name.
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
  // The packed parts wait here until finish(), because nothing may be written during the query that
  // supplies the rows.
  pg::NamedRows parts_;
};

}  // namespace late_arrival::audit
