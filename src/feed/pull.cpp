// A pull reads the origin's recent rows beside the target's, keeps the newest version of each key,
// drops those that are older than one loaded before, and writes the ones that differ.  A row that
// the overlap brings again equals the target's, so nothing is applied twice.

#include "feed/pull.hpp"

#include <algorithm>
#include <numeric>

#include "audit/alerts.hpp"
#include "catalog/installation.hpp"
#include "catalog/loads.hpp"
#include "feed/difference.hpp"
#include "feed/origin.hpp"
#include "feed/origin_clock.hpp"
#include "feed/target.hpp"
#include "pg/query.hpp"
#include "pg/sorter.hpp"

namespace late_arrival::feed {
namespace {

enum class Action : std::int32_t { insert, update, remove, none };

NullableDatum datum_in(const TupleTableSlot& row, int column) {
  return {row.tts_values[column], row.tts_isnull[column]};
}

Oid target_of(const catalog::Feed& feed) {
  if (const Oid target = catalog::tables::oid_of(feed.target); OidIsValid(target)) return target;
  throw pg::Error{ERRCODE_UNDEFINED_TABLE,
                  fmt::format(R"(target "{}" of feed "{}" was dropped)",
                              catalog::tables::name_of(feed.target).name, feed.name)}
      .hint("Repeat late_arrival.create_feed with the new table, or call late_arrival.drop_feed.");
}

class Pull {
 public:
  Pull(const catalog::Feed& feed, const pg::OpenTable& origin, const pg::OpenTable& target)
      : feed_{feed},
        origin_{origin},
        mapping_{origin, target, feed.config.key},
        width_{static_cast<int>(mapping_.columns().size())},
        modified_{modification_column(origin, feed.config.modified_at)},
        clock_{feed.config, origin.oid(), modified_.second} {
    mapping_.require([&](const pg::TableColumn& column) {
      return std::ranges::count(feed.config.columns, column.name) > 0;
    });
    for (int i = 0; i < width_; ++i) {
      const LoadedColumn& column = mapping_.columns()[i];
      const std::optional<pg::DateType> type = pg::date_type_of(column.to.type);
      if (column.from != modified_.first.name || !type) continue;
      copy_ = {i, *type};
      target_shows_version_ =
          column.to.type == modified_.first.type && column.to.typmod == modified_.first.typmod;
    }
    result_.watermark = feed.watermark;
  }

  Pulled run() {
    const std::string recent = is_recent();
    mapping_.naming_bad_column(recent, [&] {
      const pg::NamedRows newest{"newest", sorted_columns()};
      const pg::NamedRows versions{"versions",
                                   {{"position", INT8OID},
                                    {"key", TEXTOID},
                                    {"version", TIMESTAMPTZOID},
                                    {"is_kept", BOOLOID}}};
      find_newest(recent, newest, versions);
      write(newest,
            catalog::loads::exchange_versions(feed_.target, versions, clock_.credible_until()));
    });
    return result_;
  }

  [[nodiscard]] std::int64_t untimed_rows() const { return untimed_rows_; }

 private:
  // What follows the loaded columns, in the query's rows and in the sorted ones.
  enum Read : std::uint8_t { kModified, kIsVoid, kReadAt, kKey, kIsThere, kDiffers, kHeldModified };
  enum Sorted : std::uint8_t { kNewestFirst, kLastReadFirst, kAction, kKeyText, kIsVoided };

  // The target's copy of the modification column.
  struct Copy {
    int position;
    pg::DateType type;
  };

  std::string is_recent() {
    if (!feed_.watermark) return "true";
    const std::string column = "s." + pg::quoted(modified_.first.name);
    return fmt::format("({} OR {} IS NULL)", clock_.is_recent(column, *feed_.watermark), column);
  }

  // Equal keys must have equal text, in whatever zone and scale they came.
  [[nodiscard]] std::string key_text() const {
    const auto columns = mapping_.row_columns();
    return fmt::format(
        "ROW({})::text",
        join(std::span{columns}.first(mapping_.key_size()), ", ", [](const pg::Column& key) {
          if (key.type == TIMESTAMPTZOID) return fmt::format("timezone('UTC', d.{})", key.name);
          if (key.type == NUMERICOID) return fmt::format("trim_scale(d.{})", key.name);
          return "d." + key.name;
        }));
  }

  [[nodiscard]] std::string query(const std::string& recent) const {
    const std::vector<std::string> values = mapping_.values_in("d");
    const std::optional<std::string>& voided = feed_.config.voided;
    return fmt::format(
        "SELECT d.*, {}, t.ctid IS NOT NULL, {}, {} "
        "FROM (SELECT {}, s.{}, {} IS TRUE, row_number() OVER () FROM {} AS s WHERE {}) "
        "AS d ({}, modified, is_void, read_at) LEFT JOIN {} AS t ON {}",
        key_text(), mapping_.differs(values),
        copy_ ? "t." + pg::quoted(mapping_.columns()[copy_->position].to.name) : "NULL",
        join(mapping_.values(), ", "), pg::quoted(modified_.first.name),
        voided ? "s." + pg::quoted(void_column(origin_, *voided).name) : "false",
        pg::name_of(origin_.oid()).sql(), recent, join(pg::names_of(mapping_.row_columns()), ", "),
        pg::name_of(mapping_.target()).sql(), mapping_.same_key(values));
  }

  [[nodiscard]] std::vector<pg::Column> sorted_columns() const {
    std::vector<pg::Column> columns = mapping_.row_columns();
    columns.insert(columns.end(), {{"newest_first", INT8OID},
                                   {"last_read_first", INT8OID},
                                   {"action", INT4OID},
                                   {"key", TEXTOID},
                                   {"is_voided", BOOLOID}});
    return columns;
  }

  // Nothing if the target's row is newer.
  std::optional<Action> action_for(const TupleTableSlot& row) {
    const auto is = [&](Read flag) { return DatumGetBool(row.tts_values[width_ + flag]); };
    if (!is(kIsThere)) return is(kIsVoid) ? Action::none : Action::insert;
    if (copy_ &&
        clock_.is_stale(clock_.version_of(copy_->type, datum_in(row, copy_->position)),
                        clock_.version_of(copy_->type, datum_in(row, width_ + kHeldModified))))
      return std::nullopt;
    if (is(kIsVoid)) return Action::remove;
    return is(kDiffers) ? Action::update : Action::none;
  }

  void read(const std::string& recent, pg::Sorter& sorter) {
    // The order of reading decides between equal times, so it must be the same at each pull.
    const pg::SettingScope in_order;
    pg::SettingScope::set("max_parallel_workers_per_gather", "0");
    pg::SettingScope::set("synchronize_seqscans", "off");
    const auto snapshot = pg::HeldSnapshot::of_transaction();
    pg::run_select(pg::prepare_select(query(recent)), snapshot.get(), [&](TupleTableSlot& row) {
      mapping_.require_key(row);
      const NullableDatum modified = datum_in(row, width_ + kModified);
      untimed_rows_ += modified.isnull ? 1 : 0;
      result_.watermark = std::max(result_.watermark, clock_.progress_of(modified));

      const auto version = static_cast<std::int64_t>(clock_.version_of(modified_.second, modified));
      pg::RowValues values = pg::values_of(row);
      values.resize(width_);
      values.insert(values.end(), {pg::to_value(~version),
                                   pg::to_value(-DatumGetInt64(row.tts_values[width_ + kReadAt])),
                                   pg::to_value(action_for(row)), pg::value_of(row, width_ + kKey),
                                   pg::value_of(row, width_ + kIsVoid)});
      sorter.add(values);
    });
  }

  void find_newest(const std::string& recent, const pg::NamedRows& newest,
                   const pg::NamedRows& versions) {
    std::vector<int> order(mapping_.key_size());
    std::iota(order.begin(), order.end(), 0);
    order.insert(order.end(), {width_ + kNewestFirst, width_ + kLastReadFirst, width_ + kAction});
    pg::Sorter sorter{sorted_columns(), order};
    read(recent, sorter);

    while (const TupleTableSlot* row = sorter.next()) {
      if (sorter.repeats_key(mapping_.key_size())) continue;
      if (row->tts_isnull[width_ + kAction]) {
        ++result_.unchanged;
        continue;
      }
      const Datum* extra = row->tts_values + width_;
      versions.add(newest.size(), pg::value_of(*row, width_ + kKeyText),
                   pg::Instant{~DatumGetInt64(extra[kNewestFirst])},
                   DatumGetBool(extra[kIsVoided]) || !target_shows_version_);
      const pg::RowValues values = pg::values_of(*row);
      newest.add_row(std::span{values}.first(newest.columns()->natts));
    }
  }

  void write(const pg::NamedRows& newest, const std::vector<std::int64_t>& stale) {
    const Difference difference{mapping_};
    const pg::StoredRows rows{newest.store(), newest.columns()};
    for (std::int64_t position = 0; TupleTableSlot* row = rows.next(); ++position) {
      pg::call(slot_getallattrs, row);
      const pg::RowValues values = pg::values_of(*row);
      const bool is_stale = std::ranges::binary_search(stale, position);
      switch (is_stale ? Action::none : pg::from_value<Action>(values[width_ + kAction])) {
        case Action::insert:
          difference.add_new(values);
          break;
        case Action::update:
          difference.add_changed(values);
          break;
        case Action::remove:
          difference.add_gone(values);
          break;
        case Action::none:
          ++result_.unchanged;
          break;
      }
    }
    result_.deleted = difference.delete_gone();
    result_.updated = difference.update_changed();
    result_.inserted = difference.insert_new();
  }

  const catalog::Feed& feed_;
  const pg::OpenTable& origin_;
  Mapping mapping_;
  int width_;
  std::pair<pg::TableColumn, pg::DateType> modified_;
  OriginClock clock_;
  std::optional<Copy> copy_;
  bool target_shows_version_ = false;
  std::int64_t untimed_rows_ = 0;
  Pulled result_;
};

void record(const catalog::Feed& feed, const Pulled& pulled, std::int64_t untimed_rows,
            const std::string& run_by) {
  catalog::feeds::record_pull(feed.name, pulled.watermark, run_by,
                              pulled.inserted + pulled.updated + pulled.deleted, untimed_rows);
  // Every pull reads these rows again, so only more of them are news.
  if (untimed_rows <= feed.untimed_rows) return;
  audit::raise(
      {"untimed", feed.target,
       fmt::format("feed \"{}\" has rows with no modification time: they are loaded, except over "
                   "a version that has one",
                   feed.name),
       std::nullopt, untimed_rows});
}

}  // namespace

Pulled pull(const catalog::Feed& feed, const std::string& run_by) {
  const pg::ErrorContext context{fmt::format("pull of feed \"{}\"", feed.name)};
  catalog::loads::take_turn(feed.target);
  const pg::OpenTable target{target_of(feed), RowExclusiveLock};
  const pg::OpenTable origin{origin_of(feed), AccessShareLock};
  require_origin(origin, target.oid());

  const pg::AsRole owner{pg::owner_of(target.oid()), feed.config.time_zone};
  Pull load{feed, origin, target};
  const Pulled pulled = load.run();
  record(feed, pulled, load.untimed_rows(), run_by);
  return pulled;
}

SQL_FUNCTION(pull) {
  catalog::installation::require_ready("late_arrival.pull()");
  const pg::RowWriter result = call.rows();
  const Pulled pulled =
      pull(catalog::feeds::lock_owned(call.required<std::string>(0)), pg::acting_role_name());
  result.add(pulled.inserted, pulled.updated, pulled.deleted, pulled.unchanged, pulled.watermark);
  return pg::kVoid;
}

}  // namespace late_arrival::feed
