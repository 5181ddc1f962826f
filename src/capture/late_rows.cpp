#include "capture/late_rows.hpp"

#include "capture/late_batch.hpp"
#include "catalog/settings.hpp"
#include "journal/journal.hpp"
#include "journal/late_batches.hpp"

extern "C" {
#include "access/detoast.h"
}

namespace late_arrival::capture {
namespace {

constexpr Size kMaxRowBytes = Size{1} << 20;

Size size_of(const TupleTableSlot& row) {
  Size bytes = 0;
  for (int i = 0; i < row.tts_tupleDescriptor->natts; ++i) {
    if (TupleDescAttr(row.tts_tupleDescriptor, i)->attlen == -1 && !row.tts_isnull[i]) {
      bytes += toast_raw_datum_size(row.tts_values[i]);
    }
  }
  return bytes;
}

void pack_values(const Layout& layout, const TupleTableSlot& row, bool risky_as_text,
                 pg::Packer& packed) {
  pg::TimeZone zone = layout.classifier.zone;
  packed.add(1);
  for (const auto& [column, encoder] : layout.columns) {
    pg::Value value = pg::value_of(row, column.number - 1);
    if (!pg::is_plain(encoder.form())) {
      value =
          pg::json_of(risky_as_text ? encoder.encode_as_text(value) : encoder.encode(value, zone));
    }
    packed.add(encoder.form(), value);
  }
}

// The write must not fail for its copy's sake.
void pack_row(const Layout& layout, TupleTableSlot* row, pg::Packer& packed) {
  pg::call(slot_getallattrs, row);
  if (size_of(*row) > kMaxRowBytes) return packed.add(0);
  if (layout.is_plain) return pack_values(layout, *row, false, packed);

  const pg::SettingScope formats;
  pg::SettingScope::pin_formats(layout.classifier.zone.name());
  const std::size_t start = packed.size();
  for (const bool risky_as_text : {false, true}) {
    if (!pg::attempt([&] { pack_values(layout, *row, risky_as_text, packed); })) return;
    packed.cut_to(start);
  }
  packed.add(0);
}

std::optional<LateChange> as_late(Classifier& classifier, RowChange change, pg::Instant now) {
  if (change.old_row == nullptr) {
    const RowDates dates = classifier.dates_in(change.new_row);
    const Classification row = classifier.classify(dates, now);
    if (!row.date || row.kind != ChangeKind::late || catalog::settings::backfill)
      return std::nullopt;
    return LateChange{row.kind, *row.date, row.arrival, classifier.arrival_of(dates, now)};
  }

  // An update that moves a row is late if either date is.
  const Day today = classifier.zone.day_of(now);
  const ChangeKind kind = change.new_row != nullptr ? ChangeKind::updated : ChangeKind::deleted;
  for (TupleTableSlot* row : {change.new_row, change.old_row}) {
    if (row == nullptr) continue;
    const BusinessDate date = classifier.date_of(classifier.dates_in(row).business);
    if (date && classifier.is_late(date, today)) return LateChange{kind, *date, today, now};
  }
  return std::nullopt;
}

}  // namespace

void LateRows::consider(const std::shared_ptr<const Layout>& layout, RowChange change,
                        pg::Instant now) {
  if (kept_ >= catalog::settings::max_late_rows) return;
  if (layout != layout_) {
    if (layout_ && layout_->packed_columns != layout->packed_columns) write();
    layout_ = layout;
    classifier_ = layout->classifier;
  }
  const std::optional<LateChange> late = as_late(*classifier_, change, now);
  if (!late) return;

  pack_change(*late, unwritten_);
  if (late->has_old_row()) pack_row(*layout, change.old_row, unwritten_);
  if (late->has_new_row()) pack_row(*layout, change.new_row, unwritten_);
  ++unwritten_rows_;
  ++kept_;
  if (unwritten_.size() + layout->packed_columns.size() >= pg::kPackedBytesPerRow) write();
}

void LateRows::write() {
  if (unwritten_rows_ == 0) return;
  if (!batch_id_) batch_id_ = journal::next_id();
  journal::store_late_rows(layout_->classifier.source, *batch_id_, unwritten_rows_,
                           layout_->packed_columns, unwritten_.text());
  unwritten_.cut_to(0);
  unwritten_rows_ = 0;
}

}  // namespace late_arrival::capture
