#include "capture/late_rows.hpp"

#include "journal/late_batches.hpp"
#include "journal/stored_marks.hpp"

extern "C" {
#include "access/detoast.h"
}

namespace late_arrival::capture {
namespace {

constexpr Size kMaxRowBytes = Size{1} << 20;
// The text of a jsonb value can be thousands of times its stored size, and producing it can then
// fail.  Rows larger than this are packed in a subtransaction, which catches the error.
constexpr Size kMaxUnguardedBytes = 8192;

// The old or the new row of a late change.
class LateRow {
 public:
  LateRow(const Layout& layout, RowChange change, const TupleTableSlot& row)
      : layout_{layout}, change_{change}, row_{row} {}

  // The user's write must not fail just because its row cannot be copied.  If encoding fails, it is
  // tried again with the risky values as text, and after that the row is stored as missing.
  void pack(pg::Packer& packed) const {
    const Size bytes = size();
    if (bytes > kMaxRowBytes) return packed.add(0);
    if (layout_.is_plain || (layout_.needs_no_settings && bytes <= kMaxUnguardedBytes))
      return pack_values(false, packed);

    const pg::SettingScope formats;
    pg::SettingScope::pin_formats(layout_.classifier.zone.name());
    const std::size_t start = packed.size();
    for (const bool risky_as_text : {false, true}) {
      if (!pg::attempt([&] { pack_values(risky_as_text, packed); })) return;
      packed.cut_to(start);
    }
    packed.add(0);
  }

 private:
  [[nodiscard]] bool is_varlena(int at) const {
    return TupleDescAttr(row_.tts_tupleDescriptor, at)->attlen == -1 && !row_.tts_isnull[at];
  }

  // Whether the value is a TOASTed one that an update did not change.  Fetching it would be costly.
  [[nodiscard]] bool is_left_out(int at) const {
    return change_.old_row != nullptr && change_.new_row != nullptr && is_varlena(at) &&
           !catalog::settings::copy_unchanged_values && !change_.old_row->tts_isnull[at] &&
           VARATT_IS_EXTERNAL(DatumGetPointer(change_.old_row->tts_values[at])) &&
           !is_changed(change_, at);
  }

  [[nodiscard]] Size size() const {
    Size bytes = 0;
    for (int at = 0; at < row_.tts_tupleDescriptor->natts; ++at) {
      if (is_varlena(at) && !is_left_out(at)) bytes += toast_raw_datum_size(row_.tts_values[at]);
    }
    return bytes;
  }

  void pack_values(bool risky_as_text, pg::Packer& packed) const {
    pg::TimeZone zone = layout_.classifier.zone;
    packed.add(1);
    for (const auto& [column, encoder] : layout_.columns) {
      if (is_left_out(column.number - 1)) {
        packed.add_left_out();
        continue;
      }
      pg::Value value = pg::value_of(row_, column.number - 1);
      if (!pg::is_plain(encoder.form()) && column.type != JSONBOID) {
        value = pg::json_of(risky_as_text ? encoder.encode_as_text(value)
                                          : encoder.encode(value, zone));
      }
      packed.add(encoder.form(), value);
    }
  }

  const Layout& layout_;
  RowChange change_;
  const TupleTableSlot& row_;
};

}  // namespace

void LateRows::add(const Layout& layout, const LateChange& late, RowChange change) {
  if (rows_left_ <= 0 || bytes_left_ <= 0) return;
  if (&layout != layout_) {
    if (layout_ != nullptr && layout_->packed_columns != layout.packed_columns) write();
    layout_ = &layout;
  }

  const std::size_t before = unwritten_.size();
  pack_change(late, unwritten_);
  for (TupleTableSlot* row : {change.old_row, change.new_row}) {
    if (row != nullptr) slot_getallattrs(row);
  }
  for (TupleTableSlot* row : {change.old_row, change.new_row}) {
    if (row != nullptr) LateRow{layout, change, *row}.pack(unwritten_);
  }
  ++unwritten_rows_;
  --rows_left_;
  bytes_left_ -= static_cast<std::int64_t>(unwritten_.size() - before);
  if (unwritten_.size() + layout.packed_columns.size() >= pg::kPackedBytesPerRow) write();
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
