#include "capture/revisions.hpp"

#include <algorithm>
#include <cmath>

#include "pg/form.hpp"
#include "pg/memory.hpp"
#include "pg/numeric.hpp"

extern "C" {
#include "common/hashfn.h"
}

namespace late_arrival::capture {
namespace {

// Past this many entries in memory, they are written.
constexpr std::size_t kMaxEntries = 20'000;
// No sum of such amounts overflows a double.
constexpr double kLargestAmount = 1e280;

Numeric numeric_by(PGFunction cast, Datum value) {
  return pg::call([&] { return DatumGetNumeric(DirectFunctionCall1(cast, value)); });
}

Numeric exact_value_of(pg::Value value) {
  if (value.type == NUMERICOID) return pg::call([&] { return DatumGetNumeric(value.datum); });
  if (value.type == MONEYOID) return numeric_by(cash_numeric, value.datum);
  return numeric_by(value.type == FLOAT4OID ? float4_numeric : int8_numeric, value.datum);
}

pg::Value measure_in(TupleTableSlot& row, const Measure& measure) {
  pg::Value value{measure.type};
  value.datum = slot_getattr(&row, measure.number, &value.is_null);
  return value;
}

}  // namespace

// NaN and the infinities count as nothing, so that correcting one leaves no trace of it.  The write
// must never fail for this sum's sake.
void Revisions::Sum::add(pg::Value value, int sign) {
  if (value.is_null) return;
  if (value.type == FLOAT8OID) {
    if (std::isfinite(DatumGetFloat8(value.datum))) inexact_ += sign * DatumGetFloat8(value.datum);
    return;
  }
  // A Datum holds an integer of any width as its 64 bits.
  if (const std::int64_t whole = DatumGetInt64(value.datum);
      pg::is_integer(value.type) && whole > INT32_MIN && whole <= INT32_MAX) {
    whole_ += sign * whole;
    return;
  }
  Numeric number = exact_value_of(value);
  if (numeric_is_nan(number) || numeric_is_inf(number)) return;
  Numeric before =
      decimal_.empty() ? pg::call(int64_to_numeric, 0) : reinterpret_cast<Numeric>(decimal_.data());
  bool has_overflowed = false;
  const auto* after = reinterpret_cast<const char*>(pg::call(
      sign > 0 ? numeric_add_opt_error : numeric_sub_opt_error, before, number, &has_overflowed));
  if (!has_overflowed) decimal_.assign(after, after + VARSIZE(after));
}

pg::Value Revisions::Sum::total() const {
  Numeric total = pg::call(int64_to_numeric, whole_);
  if (inexact_ != 0) total = pg::add(total, numeric_by(float8_numeric, Float8GetDatum(inexact_)));
  if (!decimal_.empty()) {
    Numeric decimal =
        pg::call([&] { return DatumGetNumericCopy(PointerGetDatum(decimal_.data())); });
    if (std::abs(pg::to_double(decimal)) > kLargestAmount) return {NUMERICOID};
    total = pg::add(total, decimal);
  }
  const double size = std::abs(pg::to_double(total));
  return {NUMERICOID, NumericGetDatum(total), size == 0 || size > kLargestAmount};
}

std::size_t Revisions::Hash::operator()(journal::RevisedDays days) const noexcept {
  return hash_combine(murmurhash32(number_of(days.date)),
                      number_of(days.arrived) * 1021U + number_of(days.revised));
}

void Revisions::add_delete(const Layout& layout, Classifier& dates, TupleTableSlot& row, Day day) {
  const BusinessDate date = dates.date_in(&row);
  const BusinessDate arrived = dates.arrival_in(&row);
  if (date && arrived && *arrived < day) add_deleted(layout, row, {*date, *arrived, day}, 1);
}

void Revisions::add_update(const Layout& layout, Classifier& dates, RowChange change, Day day,
                           bool is_stated) {
  const BusinessDate old_date = dates.date_in(change.old_row);
  const BusinessDate new_date = dates.date_in(change.new_row);
  const BusinessDate old_arrival = dates.arrival_in(change.old_row);
  const BusinessDate new_arrival = dates.arrival_in(change.new_row);
  if (new_arrival && new_arrival != old_arrival) {
    day = *new_arrival;
  } else if (!is_stated) {
    day = std::min(day, dates.day_of_modification(change).value_or(day));
  }

  if (old_date != new_date || old_arrival != new_arrival) {
    if (old_date && old_arrival && *old_arrival < day)
      add_row(layout, *change.old_row, {*old_date, *old_arrival, day}, 1);
    if (new_date && new_arrival && *new_arrival < day)
      add_row(layout, *change.new_row, {*new_date, *new_arrival, day}, -1);
    return;
  }
  if (!old_date || !old_arrival || day <= *old_arrival) return;
  use_columns_of(layout);
  Entry* entry = nullptr;
  for (std::size_t i = 0; i < layout.measures.size(); ++i) {
    const Measure& measure = layout.measures[i];
    if (!is_changed(change, measure.number - 1)) continue;
    if (entry == nullptr) entry = &entry_for({*old_date, *old_arrival, day});
    Sum& sum = entry->sums[i];
    sum.add(measure_in(*change.old_row, measure), 1);
    sum.add(measure_in(*change.new_row, measure), -1);
  }
}

void Revisions::add_if_replacing(const Layout& layout, TupleTableSlot& row,
                                 journal::RevisedDays days) {
  if (!has_revisions()) return;
  Deleted& deleted = deleted_[days.arrived];
  if (!std::exchange(deleted.includes_stored, true))
    deleted.rows += journal::deleted_rows(source_, days.arrived);
  if (deleted.rows > 0) add_deleted(layout, row, days, -1);
}

void Revisions::add_deleted(const Layout& layout, TupleTableSlot& row, journal::RevisedDays days,
                            int sign) {
  add_row(layout, row, days, sign).deleted += sign;
  deleted_[days.arrived].rows += sign;
  has_revisions_ = true;
}

void Revisions::add_correction(Classifier& dates, TupleTableSlot& row) {
  if (!dates.arrived.exists() || !has_revisions()) return;
  const BusinessDate date = dates.date_in(&row);
  const BusinessDate arrived = dates.arrival_in(&row);
  if (date && arrived) entry_for({*date, *arrived, kOpenEnd});
}

bool Revisions::has_revisions() {
  if (!has_revisions_) has_revisions_ = journal::may_have_revisions(source_);
  return *has_revisions_;
}

void Revisions::add_move(BusinessDate from, BusinessDate to, Day day) {
  if (from) ++entry_for({*from, kOpenStart, day}).rows;
  if (to) --entry_for({*to, kOpenStart, day}).rows;
}

Revisions::Entry& Revisions::add_row(const Layout& layout, TupleTableSlot& row,
                                     journal::RevisedDays days, int sign) {
  use_columns_of(layout);
  Entry& entry = entry_for(days);
  entry.rows += sign;
  for (std::size_t i = 0; i < layout.measures.size(); ++i)
    entry.sums[i].add(measure_in(row, layout.measures[i]), sign);
  return entry;
}

Revisions::Entry& Revisions::entry_for(journal::RevisedDays days) {
  if (entries_.size() >= kMaxEntries) write();
  Entry& entry = entries_[days];
  if (layout_ != nullptr) entry.sums.resize(layout_->measures.size());
  return entry;
}

// A table and its partitions have the same measures, unless DDL came between two statements that
// share a batch.
void Revisions::use_columns_of(const Layout& layout) {
  if (&layout == layout_) return;
  if (layout_ != nullptr &&
      !std::ranges::equal(layout.measures, layout_->measures, {}, &Measure::name, &Measure::name)) {
    write();
  }
  layout_ = &layout;
}

void Revisions::write() {
  deleted_.clear();
  if (entries_.empty()) return;
  const pg::ScratchContext scratch;
  journal::RevisionWriter writer{source_};
  for (const auto& [days, entry] : entries_) {
    const pg::ContextSwitch per_entry = scratch.fresh();
    std::vector<std::string> columns;
    std::vector<pg::Value> amounts;
    for (std::size_t i = 0; i < entry.sums.size(); ++i) {
      const pg::Value total = entry.sums[i].total();
      if (total.is_null) continue;
      columns.push_back(layout_->measures[i].name);
      amounts.push_back(total);
    }
    if (entry.rows != 0 || entry.deleted != 0 || !columns.empty() || days.revised == kOpenEnd)
      writer.append(days, entry.rows, entry.deleted, columns, amounts);
  }
  entries_.clear();
}

}  // namespace late_arrival::capture
