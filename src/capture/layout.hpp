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
  // A row has no value for such a column.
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

// Whether an update changed a value.  The column counts from 0, and has been extracted from both
// rows.
bool is_changed(RowChange update, int at);

struct Classification {
  BusinessDate date;
  Day arrival;
  ChangeKind kind;
};

// Trivially copyable, so that each statement can have its own, with its own zone cache.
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

  // Deforming a stored row cannot fail, so this needs no gate.
  NullableDatum value_in(TupleTableSlot* row, DateColumn column) const {
    if (column.is_virtual) [[unlikely]]
      return compute_virtual(row, column.number);
    NullableDatum value{0, true};
    if (column.exists()) value.value = slot_getattr(row, column.number, &value.isnull);
    return value;
  }
};

struct EncodedColumn {
  pg::TableColumn column;
  pg::JsonEncoder encoder;
};

// A source's configuration in terms of one table, since partitions number their columns apart.
struct Layout {
  Classifier classifier;
  // In the order of the source's own.
  std::vector<EncodedColumn> columns = {};
  std::string packed_columns = {};
  bool is_plain = true;
  // Whether the columns that are not plain are all jsonb or enums.
  bool needs_no_settings = true;
  // Nothing unless a mart wants copies of the changed rows.
  std::optional<journal::CopyFormat> copied = {};
  // The last column that is copied or is one of the dates.
  AttrNumber last_read = 0;
  std::optional<pg::TableColumn> class_column = {};
  std::optional<pg::TableColumn> lag_column = {};

  // Whether an update changed any value, or any that is copied.  The first extracts all values.
  [[nodiscard]] bool differ(RowChange update) const;
  [[nodiscard]] bool differ_in_copied_columns(RowChange update) const;
};

// Null if writes to the table are not to be captured.  The answer comes from the catalog, never
// from the trigger, so a trigger that someone puts on a table of their own counts for nothing.
std::shared_ptr<const Layout> layout_of(Oid table);

bool can_hold_class(const pg::TableColumn& column);
bool can_hold_lag(const pg::TableColumn& column);

}  // namespace late_arrival::capture
