#include "feed/recent_changes.hpp"

#include <algorithm>
#include <numeric>

#include "feed/origin.hpp"
#include "feed/sequence.hpp"
#include "pg/session.hpp"

namespace late_arrival::feed {
namespace {

// What follows the loaded columns in the query's rows.
namespace queried {
enum : std::uint8_t {
  kModified,
  kIsVoid,
  kReadAt,
  kPosition,
  kTextDates,
  kKey,
  kIsInTarget,
  kLikenesses,
  kShownTime,
  kShownPosition
};
}

// The same in the sorted rows.
namespace stored {
enum : std::uint8_t {
  kLatestFirst,
  kHighestFirst,
  kLastReadFirst,
  kKey,
  kModified,
  kIsVoid,
  kIsInTarget,
  kLikenesses,
  kShownTime,
  kShownPosition,
  kIsBehind,
  kIsNewest
};
}

// How much too late the target's copy of the time can be, if it has another type than the origin's.
// It may have been rounded up, or be in the hour that the clocks repeat.
constexpr std::int64_t kMostErrorOfCopy = USECS_PER_HOUR;

NullableDatum datum_in(const TupleTableSlot& row, int column) {
  return {row.tts_values[column], row.tts_isnull[column]};
}

std::string position_in(pg::Value text) {
  return text.is_null ? "" : sortable_position(pg::text_in(text.datum));
}

std::string inverted(std::string bytes) {
  for (char& byte : bytes) byte = static_cast<char>(~byte);
  return bytes;
}

// pg::Sorter sorts only in ascending order, so the bytes are inverted.  The added final byte makes
// a position sort after the longer positions that begin with it.
pg::Value highest_first(const std::string& position) {
  return pg::to_value(inverted(position + '\0'));
}

std::string position_from(pg::Value highest_first) {
  std::string position = inverted(pg::from_value<std::string>(highest_first));
  position.pop_back();
  return position;
}

}  // namespace

RecentChanges::RecentChanges(const catalog::Feed& feed, const pg::OpenTable& origin,
                             const Mapping& mapping)
    : config_{feed.config},
      origin_{origin},
      mapping_{mapping},
      width_{static_cast<int>(mapping.columns().size())},
      modified_{modification_column(origin, config_.modified_at)},
      clock_{config_, origin.oid(), modified_.second},
      text_dates_{mapping, config_.date_order},
      watermark_{feed.watermark} {
  if (watermark_) {
    const std::string column = "s." + pg::quoted(modified_.first.name);
    condition_ = fmt::format("({} OR {} IS NULL)", clock_.is_recent(column, *watermark_), column);
  }
  std::optional<pg::TableColumn> sequence;
  if (config_.sequence) {
    sequence = sequence_column(origin, *config_.sequence);
    position_ = position_text("s", *sequence).value();
  }

  for (int i = 0; i < width_; ++i) {
    const pg::TableColumn& to = mapping.columns()[i].to;
    const pg::TableColumn& from = mapping.columns()[i].from.value();
    const bool is_exact = to.type == from.type && to.typmod == from.typmod;
    if (sequence && from.number == sequence->number && is_exact)
      shown_position_ = position_text("t", to).value();
    const std::optional<pg::DateType> type = pg::date_type_of(to.type);
    if (from.number != modified_.first.number || !type) continue;
    copy_ = {i, *type};
    target_shows_time_ = is_exact;
  }
}

// A feed without a sequence ignores the positions that another feed of the target has stored.
bool RecentChanges::is_stale(const Version& version, const Version& held) const {
  if (version.time != held.time) return clock_.is_stale(version.time, held.time);
  return config_.sequence && version.position < held.position;
}

std::string RecentChanges::key_text() const {
  const auto columns = mapping_.row_columns();
  return fmt::format(
      "ROW({})::text",
      join(std::span{columns}.first(mapping_.key_size()), ", ", [](const pg::Column& key) {
        if (key.type == TIMESTAMPTZOID) return fmt::format("timezone('UTC', d.{})", key.name);
        if (key.type == NUMERICOID) return fmt::format("trim_scale(d.{})", key.name);
        return "d." + key.name;
      }));
}

std::string RecentChanges::query() const {
  const std::vector<std::string> values = mapping_.values_in("d");
  const std::string likenesses =
      config_.is_partial
          ? mapping_.likenesses(values)
          : fmt::format("CASE WHEN {} THEN '{}' ELSE '{}' END", mapping_.differs(values),
                        static_cast<char>(Likeness::different), static_cast<char>(Likeness::same));
  return fmt::format(
      "SELECT d.*, {}, t.ctid IS NOT NULL, {}, {}, {} "
      "FROM (SELECT {}, s.{}, {} IS TRUE, row_number() OVER (), {}, {} FROM {} AS s WHERE {}) "
      "AS d ({}, modified, is_void, read_at, sequence, text_dates) LEFT JOIN {} AS t ON {}",
      key_text(), likenesses,
      copy_ ? "t." + pg::quoted(mapping_.columns()[copy_->position].to.name) : "NULL",
      shown_position_, join(mapping_.values(), ", "), pg::quoted(modified_.first.name),
      config_.voided ? "s." + pg::quoted(void_column(origin_, *config_.voided).name) : "false",
      position_, text_dates_.sql(), mapping_.origin().sql(), condition_,
      join(pg::names_of(mapping_.row_columns()), ", "), pg::name_of(mapping_.target()).sql(),
      mapping_.same_key(values));
}

std::vector<pg::Column> RecentChanges::columns() const {
  std::vector<pg::Column> columns = mapping_.row_columns();
  columns.insert(columns.end(), {{"latest_first", INT8OID},
                                 {"highest_first", BYTEAOID},
                                 {"last_read_first", INT8OID},
                                 {"key", TEXTOID},
                                 {"modified", modified_.first.type},
                                 {"is_void", BOOLOID},
                                 {"is_in_target", BOOLOID},
                                 {"likenesses", TEXTOID},
                                 {"shown_time", TIMESTAMPTZOID},
                                 {"shown_position", TEXTOID},
                                 {"is_behind", BOOLOID},
                                 {"is_newest", BOOLOID}});
  return columns;
}

void RecentChanges::add(const TupleTableSlot& row, pg::Sorter& sorter) {
  const auto extra = [&](int column) { return pg::value_of(row, width_ + column); };
  mapping_.require_key(row);
  text_dates_.inspect(extra(queried::kTextDates));
  const NullableDatum modified = datum_in(row, width_ + queried::kModified);
  untimed_rows_ += modified.isnull ? 1 : 0;
  watermark_ = std::max(watermark_, clock_.progress_of(modified));

  std::optional<pg::Instant> shown;
  bool is_behind = false;
  if (copy_ && pg::from_value<bool>(extra(queried::kIsInTarget))) {
    shown = clock_.version_of(copy_->type, datum_in(row, width_ + queried::kShownTime));
    is_behind =
        clock_.is_stale(clock_.version_of(copy_->type, datum_in(row, copy_->position)), *shown);
    const auto time = static_cast<TimestampTz>(*shown);
    if (!target_shows_time_ && !TIMESTAMP_NOT_FINITE(time))
      shown = pg::Instant{time - kMostErrorOfCopy};
  }

  const auto time = static_cast<std::int64_t>(clock_.version_of(modified_.second, modified));
  pg::RowValues values = pg::values_of(row);
  values.resize(width_);
  values.insert(values.end(),
                {pg::to_value(~time), highest_first(position_in(extra(queried::kPosition))),
                 pg::to_value(-pg::from_value<std::int64_t>(extra(queried::kReadAt))),
                 extra(queried::kKey), extra(queried::kModified), extra(queried::kIsVoid),
                 extra(queried::kIsInTarget), extra(queried::kLikenesses), pg::to_value(shown),
                 extra(queried::kShownPosition), pg::to_value(is_behind)});
  sorter.add(values);
}

void RecentChanges::read(const pg::NamedRows& sorted,
                         const std::function<void(pg::Value)>& on_key) {
  std::vector<int> order(mapping_.key_size());
  std::iota(order.begin(), order.end(), 0);
  order.insert(order.end(), {width_ + stored::kLatestFirst, width_ + stored::kHighestFirst,
                             width_ + stored::kLastReadFirst});
  pg::Sorter sorter{columns(), order};
  {
    const pg::SettingScope reading;
    set_date_order(config_.date_order);
    // The order of reading decides between equal versions, so it must be the same at each pull.
    read_in_stored_order();
    const auto snapshot = pg::HeldSnapshot::of_transaction();
    pg::run_select(pg::prepare_select(query()), snapshot.get(),
                   [&](const TupleTableSlot& row) { add(row, sorter); });
  }
  text_dates_.warn();

  while (const TupleTableSlot* row = sorter.next()) {
    const bool is_newest = !sorter.repeats_key(mapping_.key_size());
    if (!is_newest && !config_.is_partial) continue;
    if (is_newest) on_key(pg::value_of(*row, width_ + stored::kKey));
    pg::RowValues values = pg::values_of(*row);
    values.resize(width_ + stored::kIsNewest);
    values.push_back(pg::to_value(is_newest));
    sorted.add_row(values);
  }
}

Change RecentChanges::change_in(const TupleTableSlot& sorted) const {
  const auto extra = [&](int column) { return pg::value_of(sorted, width_ + column); };
  const auto is = [&](int column) { return pg::from_value<bool>(extra(column)); };
  pg::RowValues values = pg::values_of(sorted);
  values.resize(width_);
  std::optional<Version> shown;
  if (const pg::Value time = extra(stored::kShownTime); !time.is_null)
    shown = {pg::from_value<pg::Instant>(time), position_in(extra(stored::kShownPosition))};
  return {std::move(values),
          extra(stored::kKey),
          is(stored::kIsNewest),
          {pg::Instant{~pg::from_value<std::int64_t>(extra(stored::kLatestFirst))},
           position_from(extra(stored::kHighestFirst))},
          datum_in(sorted, width_ + stored::kModified),
          is(stored::kIsVoid),
          is(stored::kIsInTarget),
          pg::text_in(extra(stored::kLikenesses).datum),
          std::move(shown),
          is(stored::kIsBehind)};
}

}  // namespace late_arrival::feed
