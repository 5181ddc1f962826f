// What capture needs to know about a table that is written to, and how it reads a row's dates.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "catalog/sources.hpp"
#include "core/change_kind.hpp"
#include "journal/copies.hpp"
#include "pg/json.hpp"
#include "pg/table.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::capture {

struct DateColumn {
  AttrNumber number = InvalidAttrNumber;
  pg::DateType type = pg::DateType::date;
  // A virtual generated column is not stored in the row, so its value has to be computed.
  bool is_virtual = false;

  [[nodiscard]] bool exists() const { return number != InvalidAttrNumber; }
};

// The values of the date columns.  A column that the source lacks is NULL.
struct RowDates {
  NullableDatum business{0, true};
  NullableDatum arrived{0, true};
  NullableDatum modified{0, true};
};

// A row's change.  An insert has no old row; a delete no new one.
struct RowChange {
  TupleTableSlot* old_row;
  TupleTableSlot* new_row;
};

// Whether an update changed the column at that position, counted from 0.  Both slots must have been
// deformed that far.
bool is_changed(RowChange update, int at);

struct Classification {
  BusinessDate date;
  Day arrival;
  ChangeKind kind;
};

// Reads a row's dates and gives its class.  It is trivially copyable, so that each statement can
// have a copy with its own cache of time zone offsets.
struct Classifier {
  Classifier(const catalog::Source& from, const pg::OpenTable& written);

  BusinessDate date_of(NullableDatum value) { return pg::day_of(business.type, value, zone); }

  Classification classify(const RowDates& row, pg::Instant now) {
    const BusinessDate date = date_of(row.business);
    const BusinessDate stated = pg::day_of(arrived.type, row.arrived, zone);
    const Day arrival = stated ? *stated : zone.day_of(now);
    const bool was_modified = !row.modified.isnull && modified_after_arrival(row, now);
    return {date, arrival, late_arrival::classify(date, arrival, was_modified, late_after)};
  }

  [[nodiscard]] bool is_late(BusinessDate date, Day arrival) const {
    return late_arrival::is_late(date, arrival, late_after);
  }

  pg::Instant arrival_of(const RowDates& row, pg::Instant now);

  BusinessDate date_in(TupleTableSlot* row) { return date_of(value_in(row, business)); }
  // Nothing unless the row has an arrival time of its own.
  BusinessDate arrival_in(TupleTableSlot* row) {
    return pg::day_of(arrived.type, value_in(row, arrived), zone);
  }
  // Nothing unless the update gave modified_at a new value.
  BusinessDate day_of_modification(RowChange update);
  [[nodiscard]] RowDates dates_in(TupleTableSlot* row) const {
    return {value_in(row, business), value_in(row, arrived), value_in(row, modified)};
  }

  TableId source;
  Oid table;
  std::int32_t late_after;
  pg::TimeZone zone;
  DateColumn business;
  DateColumn arrived;
  DateColumn modified;

 private:
  bool modified_after_arrival(const RowDates& row, pg::Instant now);
  NullableDatum compute_virtual(TupleTableSlot* row, AttrNumber column) const;

  // Deforming a stored row cannot raise an error, so this needs no pg::call().
  NullableDatum value_in(TupleTableSlot* row, DateColumn column) const {
    if (column.is_virtual) [[unlikely]]
      return compute_virtual(row, column.number);
    NullableDatum value{0, true};
    if (column.exists()) value.value = slot_getattr(row, column.number, &value.isnull);
    return value;
  }
};

// A column that can be summed.
struct Measure {
  std::string name;
  AttrNumber number;
  // Never a domain.
  Oid type;
};

struct EncodedColumn {
  pg::TableColumn column;
  pg::JsonEncoder encoder;
};

// A source's configuration, resolved to the column numbers of one table.  Each partition has its
// own layout, because partitions may number their columns differently.
struct Layout {
  Classifier classifier;
  // In the order that the source's root table has them.
  std::vector<EncodedColumn> columns = {};
  // The header for late rows: see capture/late_batch.hpp.
  std::string packed_columns = {};
  // Whether every column has a form that pg::is_plain() accepts.
  bool is_plain = true;
  // Whether the other columns are all jsonb or enums, whose text does not depend on any setting.
  bool needs_no_settings = true;
  // Nothing unless a mart wants copies of the changed rows.
  std::optional<journal::CopyFormat> copied = {};
  // The last column that is copied or is one of the dates.
  AttrNumber last_read = 0;
  // Whether its changes go into journal/revisions.hpp, and the columns whose amounts do.
  bool has_revisions = false;
  std::vector<Measure> measures = {};
  std::optional<pg::TableColumn> class_column = {};
  std::optional<pg::TableColumn> lag_column = {};

  // Whether an update changed any column, or any copied column. differ() deforms both rows, and
  // must be called first.
  [[nodiscard]] bool differ(RowChange update) const;
  [[nodiscard]] bool differ_in_copied_columns(RowChange update) const;
};

// Null if writes to the table are not to be captured.  The answer comes from our catalog, never
// from the trigger.  So someone who puts our trigger function on a table of their own cannot make
// it write marks.
std::shared_ptr<const Layout> layout_of(Oid table);

bool can_hold_class(const pg::TableColumn& column);
bool can_hold_lag(const pg::TableColumn& column);

}  // namespace late_arrival::capture
