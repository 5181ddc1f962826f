#include "capture/late_rows.hpp"

#include <algorithm>

#include "catalog/settings.hpp"
#include "catalog/store.hpp"
#include "pg/memory.hpp"
#include "pg/query.hpp"
#include "touched/journal.hpp"

extern "C" {
#include "access/detoast.h"
}

namespace late_arrival::capture {
namespace {

constexpr Size kMaxRowBytes = Size{1} << 20;
constexpr Size kMaxBufferedBytes = Size{1} << 20;

Size size_of(const TupleTableSlot& row) {
  Size bytes = 0;
  for (int i = 0; i < row.tts_tupleDescriptor->natts; ++i) {
    if (TupleDescAttr(row.tts_tupleDescriptor, i)->attlen == -1 && !row.tts_isnull[i]) {
      bytes += toast_raw_datum_size(row.tts_values[i]);
    }
  }
  return bytes;
}

pg::Value encode(const Layout& layout, const TupleTableSlot& row, pg::TimeZone& zone,
                 bool risky_as_text) {
  pg::JsonObject object;
  for (const auto& [column, encoder] : layout.columns) {
    const pg::Value value = pg::value_of(row, column.number - 1);
    object.add(column.name, risky_as_text && !encoder.is_plain() ? encoder.encode_as_text(value)
                                                                 : encoder.encode(value, zone));
  }
  return object.finish();
}

// NULL where the row cannot be shown: the write must not fail for its copy's sake.
pg::Value image_of(const Layout& layout, TupleTableSlot* row, pg::TimeZone& zone) {
  if (row == nullptr) return pg::kNullJson;
  pg::call(slot_getallattrs, row);
  if (size_of(*row) > kMaxRowBytes) return pg::kNullJson;
  if (std::ranges::all_of(layout.columns, &pg::JsonEncoder::is_plain, &EncodedColumn::encoder)) {
    return encode(layout, *row, zone, false);
  }

  const pg::SettingScope formats;
  pg::SettingScope::pin_formats(zone.name());
  pg::Value image = pg::kNullJson;
  for (const bool risky_as_text : {false, true}) {
    if (!pg::attempt([&] { image = encode(layout, *row, zone, risky_as_text); })) break;
  }
  return image;
}

}  // namespace

LateRows::~LateRows() {
  if (memory_ != nullptr) MemoryContextDelete(memory_);
}

std::optional<LateRows::Entry> LateRows::entry_for(Classifier& classifier, RowChange change,
                                                   pg::Instant now) {
  const pg::Instant processed_at = pg::clock_now();
  if (change.old_row == nullptr) {
    const RowDates dates = classifier.dates_in(change.new_row);
    const Classification row = classifier.classify(dates, now);
    if (!row.date || row.kind != ChangeKind::late || settings::backfill) return std::nullopt;
    const pg::Instant arrived_at = classifier.arrival_of(dates, now);
    return Entry{classifier.source, *row.date, row.arrival, arrived_at,
                 processed_at,      row.kind,  {},          {}};
  }

  // An update that moves a row is late if either date is.
  const Day today = classifier.zone.day_of(now);
  const ChangeKind kind = change.new_row != nullptr ? ChangeKind::updated : ChangeKind::deleted;
  for (TupleTableSlot* row : {change.new_row, change.old_row}) {
    if (row == nullptr) continue;
    const BusinessDate date = classifier.date_of(classifier.dates_in(row).business);
    if (date && classifier.is_late(date, today)) {
      return Entry{classifier.source, *date, today, now, processed_at, kind, {}, {}};
    }
  }
  return std::nullopt;
}

void LateRows::consider(const Layout& layout, RowChange change, pg::Instant now) {
  if (kept_ >= settings::max_late_rows) return;
  Classifier classifier = layout.classifier;
  std::optional<Entry> entry = entry_for(classifier, change, now);
  if (!entry) return;

  if (memory_ == nullptr) {
    memory_ = pg::call([] {
      return AllocSetContextCreate(TopMemoryContext, "late_arrival late rows",
                                   ALLOCSET_DEFAULT_SIZES);
    });
  }
  {
    const pg::ContextSwitch buffered{memory_};
    entry->old_row = image_of(layout, change.old_row, classifier.zone);
    entry->new_row = image_of(layout, change.new_row, classifier.zone);
  }
  entries_.push_back(*entry);
  ++kept_;
  if (MemoryContextMemAllocated(memory_, false) > kMaxBufferedBytes) write();
}

void LateRows::write() {
  if (entries_.empty()) return;
  {
    const pg::ContextSwitch buffered{memory_};
    const pg::Value writer = pg::to_value(pg::acting_role_name());
    pg::Appender table{store::relation("late_row")};
    for (const Entry& entry : entries_) {
      table.add(journal::next_id(), entry.source, entry.date, entry.arrived_at, entry.processed_at,
                static_cast<std::int32_t>(entry.arrival - entry.date), name_of(entry.kind), writer,
                entry.old_row, entry.new_row);
    }
  }
  entries_.clear();
  MemoryContextReset(memory_);
}

}  // namespace late_arrival::capture
