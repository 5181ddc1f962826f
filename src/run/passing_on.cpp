#include "run/passing_on.hpp"

#include <algorithm>

#include "capture/sound_partitions.hpp"
#include "catalog/copy_requests.hpp"
#include "catalog/settings.hpp"
#include "catalog/store.hpp"
#include "pg/nodes.hpp"
#include "pg/query.hpp"

extern "C" {
#include "catalog/pg_trigger.h"
#include "utils/reltrigger.h"
}

namespace late_arrival::run {
namespace {

// A BEFORE ROW trigger may store other values than the run gave, and our copies would then be
// wrong.
bool has_trigger_before_rows(Oid mart) {
  if (pg::is_partitioned(mart)) {
    // Reads the catalog, so as not to lock partitions that the run does not write.
    const pg::SettingScope planning;
    pg::SettingScope::insist_on_indexes();
    return !catalog::store::run(
                "SELECT FROM pg_trigger WHERE tgrelid = ANY ($1) AND tgtype & $2 = $2 LIMIT 1",
                capture::with_partitions(mart), TRIGGER_TYPE_ROW | TRIGGER_TYPE_BEFORE)
                .empty();
  }
  const TriggerDesc* triggers = pg::OpenTable{mart, NoLock}.get()->trigdesc;
  return triggers != nullptr &&
         (triggers->trig_insert_before_row || triggers->trig_update_before_row);
}

std::optional<journal::CopyFormat> format_wanted_of(const mart::MartPlan& plan) {
  const auto wanted = catalog::copy_requests::of_table(plan.mart().id);
  if (!wanted || has_trigger_before_rows(plan.mart().table)) return std::nullopt;
  journal::CopyFormat format;
  int position = 0;
  for (const pg::TableColumn& column : plan.shape().columns()) {
    if (std::ranges::binary_search(*wanted, column.number))
      format.add(column.number, column.type, position);
    ++position;
  }
  return format;
}

}  // namespace

PassingOn::PassingOn(const mart::MartPlan& plan)
    : plan_{plan},
      has_readers_{!catalog::marts::readers_of(plan.mart().id).empty()},
      format_{has_readers_ ? format_wanted_of(plan) : std::nullopt},
      bytes_left_{catalog::settings::max_copy_bytes()},
      parts_{"parts", {{"date", DATEOID}, {"copies", BYTEAOID}}} {}

void PassingOn::add(const mart::Change& change) {
  if (!format_) return;
  if (change.date != date_ || copies_.size() >= journal::kBytesPerMark) set_aside();
  if (!format_) return;
  date_ = change.date;

  using journal::CopyTag;
  if (change.published != nullptr) {
    const CopyTag tag = change.actual != nullptr ? CopyTag::replaced : CopyTag::removed;
    format_->pack(*change.published, tag, copies_);
  }
  if (change.actual == nullptr) return;
  // An update does not write the keys, so the copy must have them as the table does (1.0, not
  // 1.00).
  const auto value_at = [&](int at) {
    const bool stays =
        change.published != nullptr && std::ranges::count(plan_.shape().keys(), at) > 0;
    const TupleTableSlot& row = stays ? *change.published : *change.actual;
    return NullableDatum{row.tts_values[at], row.tts_isnull[at]};
  };
  format_->pack(value_at, CopyTag::added, copies_);
}

void PassingOn::set_aside() {
  if (copies_.empty()) return;
  bytes_left_ -= static_cast<std::int64_t>(copies_.size());
  if (bytes_left_ >= 0) {
    parts_.add(date_, pg::bytea_of(pg::view_of(copies_)));
  } else {
    format_.reset();
    parts_.clear();
  }
  copies_.clear();
}

void PassingOn::write(const mart::PendingWork& work,
                      const std::vector<audit::ChangedDate>& changed) {
  if (changed.empty() || !has_readers_) return;
  set_aside();
  DateSet dates;
  for (const audit::ChangedDate& date : changed) dates.add(date.date);

  journal::Writer journal;
  // The copies are written last, in marks of their own that count no rows.  Each takes its other
  // fields from the first mark written for its date, which is kept here.
  std::map<BusinessDate, journal::Mark> patterns;
  const auto append = [&](journal::Mark mark, const DateSet& marked) {
    if (!mark.origin && stands_for_rows(mark.kind)) mark.origin = mark.source;
    mark.source = plan_.mart().id;
    mark.consumer.reset();
    mark.copies.clear();
    mark.copied_columns = format_ ? std::optional{format_->columns()} : std::nullopt;
    journal.append(mark, marked);
    mark.rows = 0;
    if (!format_) return;
    if (marked.has_undated()) patterns.try_emplace(std::nullopt, mark);
    for (const DayRange range : marked.ranges()) {
      for (Day day = range.first; day <= range.last; day = day + 1) patterns.try_emplace(day, mark);
    }
  };

  DateSet explained;
  for (const mart::PendingMark& cause : work.causes) {
    journal::Mark mark = cause.mark;
    if (mark.kind == ChangeKind::recheck) continue;
    if (mark.kind == ChangeKind::partition_removed) mark.kind = ChangeKind::touch;
    if (mark.kind == ChangeKind::dimension && !mark.via) mark.via = cause.mark.source;
    append(mark, cause.dates.intersection(dates));
    explained.add(cause.dates);
  }

  // A date that was held or unpublished may be changing because of marks that earlier runs
  // acknowledged.  Those causes are passed on now.
  const pg::Instant now = pg::clock_now();
  for (const audit::ChangedDate& date : changed) {
    for (const audit::Cause& cause : explained.contains(date.date) ? date.deferred : date.causes) {
      const auto via =
          cause.kind == ChangeKind::dimension ? std::optional{cause.source} : std::nullopt;
      append({cause.source, {}, cause.kind, {}, {}, cause.rows, now, now, cause.written_by, via},
             DateSet{date.date});
    }
  }

  parts_.for_each([&](TupleTableSlot& part) {
    const auto date = pg::get<BusinessDate>(part, 0);
    journal::Mark& mark = patterns.at(date);
    mark.days = date ? std::optional{DayRange{*date, *date}} : std::nullopt;
    journal.append(mark, pg::text_in(part.tts_values[1]));
  });
  if (format_) journal::count_copies(catalog::settings::max_copy_bytes() - bytes_left_);
}

}  // namespace late_arrival::run
