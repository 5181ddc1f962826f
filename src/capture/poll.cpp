#include "capture/poll.hpp"

#include <algorithm>
#include <map>

#include "capture/layout.hpp"
#include "capture/tally.hpp"
#include "capture/watermark.hpp"
#include "catalog/locks.hpp"
#include "catalog/watermarks.hpp"
#include "journal/journal.hpp"
#include "pg/operators.hpp"
#include "pg/query.hpp"

extern "C" {
#include "common/hashfn.h"
#include "utils/datum.h"
}

namespace late_arrival::capture {
namespace {

using catalog::watermarks::Digest;
using catalog::watermarks::Group;
using catalog::watermarks::Position;

class Poller {
 public:
  explicit Poller(const catalog::Source& source)
      : source_{source},
        polling_{source.config.polling.value()},
        table_{source.table, AccessShareLock},
        classifier_{source, table_} {}

  // The position for a first poll: the watermark is the table's latest stamp.  `on_each`, if given,
  // is called for every row of the table.
  Position first_position(const std::function<void(Cell)>& on_each = {}) {
    TimestampTz latest = DT_NOBEGIN;
    std::string condition = "true";
    for (const auto& [name, column] : times()) {
      select(fmt::format("pg_catalog.max(f.{})", pg::quoted(name)),
             std::exchange(condition, fmt::format("f.{} IS NULL", pg::quoted(name))),
             [&, type = column.type](TupleTableSlot& row) {
               const auto time =
                   pg::instant_of(type, {row.tts_values[0], row.tts_isnull[0]}, classifier_.zone);
               latest = std::max(latest,
                                 static_cast<TimestampTz>(time.value_or(pg::Instant{DT_NOBEGIN})));
             });
    }
    return read_from(std::min(latest, limit_), on_each);
  }

  // Reads the rows stamped since the watermark less the overlap, or all rows if `on_each` is given.
  Position read_from(TimestampTz watermark, const std::function<void(Cell)>& on_each = {}) {
    Position position{watermark, {}};
    const TimestampTz start = start_of(watermark);
    const std::vector<pg::TableColumn> columns = table_.columns();
    select(pg::columns_in("f", columns), on_each ? "true" : since(start), [&](TupleTableSlot& row) {
      const RowDates dates = dates_in(row, columns);
      if (on_each) {
        const Classification first = classifier_.classify(dates, reader_.limit());
        on_each(Cell::of(first.date, first.arrival, first.kind));
      }
      add_events(position, dates, hash_of(row), start);
    });
    return position;
  }

  // Groups from before the next poll's window will not be read again.
  void store(TableId consumer, Position position) const {
    const TimestampTz start = start_of(position.watermark);
    std::erase_if(position.seen, [&](const auto& entry) { return entry.first.slice < start; });
    catalog::watermarks::save(source_.id, consumer, position);
  }

 private:
  // Rows are counted and hashed in slices of time, each an eighth of the overlap.  A poll starts at
  // the edge of a slice, so that it reads each group whole or not at all.
  [[nodiscard]] TimestampTz slice_of(TimestampTz time) const {
    const std::int64_t width = std::max(polling_.overlap / 8, std::int64_t{1000});
    return TIMESTAMP_NOT_FINITE(time) ? time : floor_div(time, width) * width;
  }

  [[nodiscard]] TimestampTz start_of(TimestampTz watermark) const {
    const bool is_too_early = watermark <= MIN_TIMESTAMP + 2 * polling_.overlap + 2 * USECS_PER_DAY;
    return is_too_early ? DT_NOBEGIN : slice_of(watermark - polling_.overlap);
  }

  // The modification time first, since it takes precedence.
  [[nodiscard]] std::vector<std::pair<std::string, DateColumn>> times() const {
    std::vector<std::pair<std::string, DateColumn>> times;
    if (const auto& name = source_.config.modified_at)
      times.emplace_back(*name, classifier_.modified);
    if (const auto& name = source_.config.arrived_at)
      times.emplace_back(*name, classifier_.arrived);
    return times;
  }

  [[nodiscard]] std::string since(TimestampTz start) {
    if (start == DT_NOBEGIN) return "true";
    std::string condition;
    for (const auto& [name, column] : times()) {
      const std::string test = reader_.written_since("f." + pg::quoted(name), column.type, start);
      condition = condition.empty() ? test
                                    : fmt::format("{} OR f.{} IS NULL AND {}", condition,
                                                  pg::quoted(times().front().first), test);
    }
    return condition;
  }

  void select(const std::string& columns, const std::string& condition,
              const std::function<void(TupleTableSlot&)>& on_row) const {
    const pg::ErrorContext context{fmt::format("looking for changes in \"{}\"", table_.name())};
    const pg::AsRole as_owner{table_.form().relowner, source_.config.time_zone};
    // A tally that fills up writes to the journal, which is not allowed during a parallel query.
    pg::SettingScope::set("max_parallel_workers_per_gather", "0");
    const std::string text = fmt::format("SELECT {} FROM {} f WHERE {}", columns,
                                         pg::name_of(table_.oid()).sql(), condition);
    pg::run_select(pg::prepare_select(text), pg::HeldSnapshot::of_transaction().get(), on_row);
  }

  [[nodiscard]] RowDates dates_in(const TupleTableSlot& row,
                                  const std::vector<pg::TableColumn>& columns) const {
    const auto value = [&](DateColumn wanted) {
      const auto at =
          std::ranges::find(columns, wanted.number, &pg::TableColumn::number) - columns.begin();
      return at < std::ssize(columns) ? NullableDatum{row.tts_values[at], row.tts_isnull[at]}
                                      : NullableDatum{0, true};
    };
    return {value(classifier_.business), value(classifier_.arrived), value(classifier_.modified)};
  }

  // The hash covers all columns, because a row can change while its stamp stays the same, as when
  // the stamp is only a date.
  static std::uint64_t hash_of(const TupleTableSlot& row) {
    return pg::call([&] {
      std::uint64_t hash = 0;
      for (int i = 0; i < row.tts_tupleDescriptor->natts; ++i) {
        const auto* column = TupleDescAttr(row.tts_tupleDescriptor, i);
        const uint32 own = row.tts_isnull[i] ? 0
                                             : datum_image_hash(row.tts_values[i], column->attbyval,
                                                                column->attlen);
        hash = hash_bytes_uint32_extended(own, hash + 1);
      }
      return hash;
    });
  }

  // A row's stamps tell of two writes at most: its arrival, and its last modification.
  void add_events(Position& position, const RowDates& dates, std::uint64_t hash,
                  TimestampTz start) {
    pg::TimeZone& zone = classifier_.zone;
    const auto modified = pg::instant_of(classifier_.modified.type, dates.modified, zone);
    auto arrived = pg::instant_of(classifier_.arrived.type, dates.arrived, zone);
    if (!arrived) arrived = modified;
    if (!arrived) return;

    const BusinessDate date = classifier_.date_of(dates.business);
    const auto add = [&](pg::Instant seen_at, pg::Instant at, bool is_arrival, bool carries_hash) {
      const auto time = static_cast<TimestampTz>(seen_at);
      if (time < start) return;
      const Day day = TIMESTAMP_NOT_FINITE(static_cast<TimestampTz>(at)) ? date.value_or(Day{})
                                                                         : zone.day_of(at);
      const ChangeKind kind =
          is_arrival ? classify(date, day, false, classifier_.late_after) : ChangeKind::updated;
      Digest& digest = position.seen[{slice_of(time), date.value_or(kOpenStart), day, kind}];
      ++digest.rows;
      digest.hash += carries_hash ? hash : 0;
      position.watermark = std::max(position.watermark, std::min(time, limit_));
    };
    const bool was_modified = modified > arrived;
    // A poll selects rows by their modification time.  If a row claims to have arrived after it was
    // modified, its arrival must be filed under the modification time to be found again.
    add(modified && !was_modified ? *modified : *arrived, *arrived, true, !was_modified);
    if (modified && was_modified) add(*modified, *modified, false, true);
  }

  const catalog::Source& source_;
  catalog::Polling polling_;
  pg::OpenTable table_;
  Classifier classifier_;
  WatermarkReader reader_{table_.oid(), classifier_.zone};
  TimestampTz limit_ = static_cast<TimestampTz>(reader_.limit());
};

// The groups whose count or hash differs between two polls, each with how many rows it has gained.
std::map<Group, std::int64_t> news_between(const Position& before, const Position& after) {
  std::map<Group, std::int64_t> news;
  for (const auto& [group, digest] : before.seen) {
    if (!after.seen.contains(group)) news[group] = 0;
  }
  for (const auto& [group, digest] : after.seen) {
    const auto known = before.seen.find(group);
    const Digest old = known != before.seen.end() ? known->second : Digest{};
    if (digest != old) news[group] = std::max<std::int64_t>(digest.rows - old.rows, 0);
  }
  return news;
}

// The arrival statistics have a watermark of their own, so that a row is counted once however many
// marts poll it.  If another run is counting right now, we leave the work to that run.
void count_arrivals(Poller& poller, const catalog::Source& source) {
  if (IsolationUsesXactSnapshot() ||
      !catalog::locks::try_acquire(catalog::locks::Purpose::count, source.id))
    return;
  const std::optional<Position> before = catalog::watermarks::find(source.id, journal::kNobody);
  if (!before) return;
  const Position after = poller.read_from(before->watermark);
  Tally tally{source.id, journal::kNobody};
  for (const auto& [group, rows] : news_between(*before, after)) {
    if (rows > 0) tally.rows_of({group.date, group.arrival, group.kind}).count += rows;
  }
  tally.write();
  poller.store(journal::kNobody, after);
}

}  // namespace

void poll(const catalog::Source& source, TableId mart) {
  Poller poller{source};
  const std::optional<Position> before = catalog::watermarks::find(source.id, mart);
  if (!before || catalog::watermarks::start_full_scan(
                     source.id, mart, source.config.polling.value().full_scan_every)) {
    journal::touch(source.id, DateSet::everything(), ChangeKind::recheck, mart);
  }
  const Position after = before ? poller.read_from(before->watermark) : poller.first_position();
  const std::map<Group, std::int64_t> news = news_between(before.value_or(after), after);
  if (before && news.empty()) return;

  poller.store(mart, after);
  const pg::Instant now = pg::clock_now();
  journal::Writer journal;
  for (const auto& [group, rows] : news) {
    // Who wrote the rows is not known.
    journal.append(
        {source.id, mart, rows > 0 ? group.kind : ChangeKind::updated, {}, {}, rows, now, now, ""},
        DateSet{group.business_date()});
  }
  count_arrivals(poller, source);
}

DateSet peek(const catalog::Source& source, TableId mart) {
  const std::optional<Position> before = catalog::watermarks::find(source.id, mart);
  if (!before) return DateSet::everything();
  DateSet dates;
  for (const auto& [group, rows] :
       news_between(*before, Poller{source}.read_from(before->watermark))) {
    dates.add(group.business_date());
  }
  return dates;
}

void restart_polling(const catalog::Source& source, bool count_existing) {
  catalog::watermarks::forget(source.id);
  if (!source.config.polling) return;
  Poller poller{source};
  Tally tally{source.id, journal::kNobody};
  std::function<void(Cell)> count;
  if (count_existing) count = [&](Cell cell) { ++tally.rows_of(cell).count; };
  poller.store(journal::kNobody, poller.first_position(count));
  tally.write();
}

}  // namespace late_arrival::capture
