// Setting up sources: track(), untrack() and touch().

#include "setup/track.hpp"

#include "capture/classified.hpp"
#include "capture/poll.hpp"
#include "capture/remote.hpp"
#include "capture/tally.hpp"
#include "capture/watch.hpp"
#include "catalog/dimensions.hpp"
#include "catalog/installation.hpp"
#include "catalog/locks.hpp"
#include "catalog/store.hpp"
#include "catalog/tables.hpp"
#include "catalog/trackers.hpp"
#include "catalog/write_intervals.hpp"
#include "core/scoped_value.hpp"
#include "journal/journal.hpp"
#include "journal/last_writes.hpp"
#include "journal/revisions.hpp"
#include "mart/plan.hpp"
#include "setup/arguments.hpp"
#include "setup/date_sample.hpp"
#include "setup/define_mart.hpp"
#include "setup/links.hpp"
#include "setup/rebind.hpp"
#include "setup/replacement.hpp"
#include "setup/tracking_rights.hpp"
#include "shmem/touched_set.hpp"
#include "update/resume.hpp"

namespace late_arrival::setup {
namespace {

pg::Error wrong_type(const pg::OpenTable& table, const pg::Column& column, const char* argument,
                     const char* needs) {
  return pg::Error{ERRCODE_DATATYPE_MISMATCH,
                   fmt::format(R"(column "{}" of table "{}" cannot serve as {})", column.name,
                               table.name(), argument)}
      .detail(fmt::format("It has type {}.",
                          pg::call(format_type_with_typemod, column.type, column.typmod)))
      .hint(fmt::format("Name {}.", needs));
}

bool holds_business_dates(const pg::TableColumn& column) {
  return pg::date_type_of(column.type).has_value();
}

void require_separate_roles(const pg::OpenTable& table, const catalog::SourceConfig& config) {
  const auto refuse = [&](const std::string& column, const char* argument, const char* why) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format(R"(column "{}" of table "{}" cannot serve as {})", column,
                                table.name(), argument)}
        .detail(why)
        .hint("Name another column, or leave the argument out.");
  };
  if (config.modified_at && config.modified_at == config.business_date) {
    refuse(*config.modified_at, "modified_at",
           "It is the business date, which a late change keeps.");
  }
  if (config.lag_column && config.lag_column == config.business_date) {
    refuse(*config.lag_column, "lag_column", "It is the business date.");
  }
  const std::optional<std::string>& stamped =
      config.class_column ? config.class_column : config.lag_column;
  for (const pg::TableColumn& column : table.columns()) {
    const bool is_read = column.name == config.business_date || column.name == config.arrived_at ||
                         column.name == config.modified_at;
    if (stamped && is_read && column.generated) {
      refuse(*stamped, "a stamp", "A date column is generated, which happens after stamping.");
    }
  }
}

std::optional<catalog::Polling> polling_from(const pg::Call& call, const pg::OpenTable& table,
                                             const catalog::SourceConfig& config) {
  const auto require = [&](bool is_valid, const char* what, const char* hint) {
    if (is_valid) return;
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("invalid {} for table \"{}\"", what, table.name())}
        .hint(hint);
  };
  const auto capture = call.required<std::string>(8);
  require(capture == "trigger" || capture == "watermark", "capture",
          "Use 'trigger' or 'watermark'.");
  if (capture == "trigger") return std::nullopt;
  require(config.modified_at || config.arrived_at, "capture",
          "A watermark needs modified_at or arrived_at.");
  require(!config.class_column && !config.lag_column, "capture", "Stamping needs triggers.");

  const std::optional<std::int64_t> overlap = pg::length_of(call.required<Interval>(9));
  const std::optional<Interval> scans = call.optional<Interval>(10);
  require(overlap.has_value(), "overlap", "Give from 0 to 100 years.");
  require(!scans || pg::length_of(*scans), "full_scan_every",
          "Give from 0 to 100 years, or NULL for never.");
  return catalog::Polling{overlap.value_or(0), scans ? pg::length_of(*scans) : std::nullopt};
}

void require_pollable(const pg::OpenTable& table) {
  const char kind = table.form().relkind;
  const bool has_rows = kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE ||
                        kind == RELKIND_VIEW || kind == RELKIND_MATVIEW ||
                        kind == RELKIND_FOREIGN_TABLE;
  if (has_rows && table.form().relpersistence != RELPERSISTENCE_TEMP &&
      table.oid() >= FirstNormalObjectId && table.form().relnamespace != catalog::store::schema()) {
    return;
  }
  throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                  fmt::format("late_arrival cannot watch \"{}\"", table.name())}
      .hint("Name a permanent table, view or foreign table of your own.");
}

DateEncoding encoding_from(const pg::Call& call, const pg::OpenTable& table,
                           const catalog::SourceConfig& config) {
  const std::optional<DateEncoding> encoding =
      date_encoding_named(call.added<std::string>(11, "yyyymmdd"));
  if (!encoding) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("invalid date_encoding for table \"{}\"", table.name())}
        .hint("Use 'yyyymmdd', 'julian', 'epoch_seconds' or 'epoch_millis'.");
  }
  const pg::TableColumn column = table.match_column(config.business_date.value());
  if (encoding != DateEncoding::yyyymmdd && holds_times(column))
    throw wrong_type(table, column, "a date with an encoding",
                     "an integer column, or no date_encoding");
  return *encoding;
}

catalog::SourceConfig config_from(const pg::Call& call, const pg::OpenTable& table) {
  const auto column = [&](const std::optional<std::string>& name, const char* argument,
                          bool (*fits)(const pg::TableColumn&), const char* needs) {
    if (!name) return name;
    const pg::TableColumn found = table.match_column(*name);
    if (!fits(found)) throw wrong_type(table, found, argument, needs);
    return std::optional{found.name};
  };
  const char* a_time = "a date, timestamp or timestamptz column";
  catalog::SourceConfig config{
      column(
          call.required<std::string>(1), "business_date", holds_business_dates,
          "a date, timestamp or timestamptz column, or an integer one with values like 20240312"),
      column(call.optional<std::string>(2), "arrived_at", holds_times, a_time),
      column(call.optional<std::string>(3), "modified_at", holds_times, a_time),
      call.required<std::int32_t>(4),
      time_zone_named(call.required<std::string>(5)),
      column(call.optional<std::string>(6), "class_column", capture::can_hold_class,
             "a text column that is not generated"),
      column(call.optional<std::string>(7), "lag_column", capture::can_hold_lag,
             "an integer or bigint column that is not generated")};
  if (config.late_after < 0) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("late_after of table \"{}\" must not be negative", table.name())}
        .hint("Give the number of days that a row may take and still be on time.");
  }
  require_separate_roles(table, config);
  config.polling = polling_from(call, table, config);
  config.date_encoding = encoding_from(call, table, config);
  return config;
}

std::optional<Interval> write_interval_from(const pg::Call& call, Oid table) {
  const std::optional<Interval> interval = call.optional<Interval>(12);
  if (!interval || pg::length_of(*interval).value_or(0) > 0) return interval;
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                  fmt::format("invalid expect_every for table \"{}\"", pg::name_of(table).name)}
      .hint("Give more than 0 and at most 100 years, or NULL for no alert.");
}

bool is_in_place(Oid table, const catalog::SourceConfig& config) {
  const std::optional<catalog::Source> source = catalog::sources::of_table(table);
  if (!source || source->config != config) return false;
  const capture::Watch watch{*source};
  return watch.is_sound() && !watch.is_outdated();
}

// Revisions are filed by business date and arrival day, so they fit only while both are read the
// same way.  That holds for a table that is tracked again, and for one that replaces another.
bool do_revisions_fit(TableId id, const catalog::SourceConfig& config) {
  const std::optional<catalog::Source> before = catalog::sources::find(id);
  return before && before->config.has_dates_of(config) &&
         before->config.arrived_at == config.arrived_at;
}

}  // namespace

void track_source(Oid table, const catalog::SourceConfig& config) {
  // Runs lock their mart and then its tables, and so must we.
  const catalog::tables::Inherit inherit = catalog::tables::Inherit::from_dropped_or_renamed;
  if (const std::optional<TableId> id = catalog::tables::foresee_id(table, inherit))
    lock_readers(*id);
  pg::lock_table(table, ShareRowExclusiveLock);
  mart::require_no_watched_relative(table);
  // Check the rights again: another role may have tracked the table while we waited for the locks.
  require_may_configure(table, config);

  const auto [id, replaced] = catalog::tables::enrol(table, inherit);
  const bool keeps_revisions = do_revisions_fit(id, config);
  const std::optional<catalog::Source> retired =
      replaced ? retire_predecessor(id, *replaced) : std::nullopt;
  const std::optional<catalog::Source> before = catalog::sources::find(id);
  const bool dates_changed = !before || !before->config.has_dates_of(config);
  const bool missed_changes = dates_changed || capture::Watch{*before}.mend().has_value();

  const catalog::Source source = catalog::sources::save(id, config);
  if (source.is_dimension) {
    throw pg::Error{
        ERRCODE_WRONG_OBJECT_TYPE,
        fmt::format("cannot track dimension \"{}\" as a source", pg::name_of(table).name)}
        .hint("Call late_arrival.untrack_dimension first.");
  }
  if (source.has_links && config.polling) {
    throw pg::Error{ERRCODE_FEATURE_NOT_SUPPORTED,
                    fmt::format("linked table \"{}\" needs triggers", pg::name_of(table).name)}
        .hint("Call late_arrival.unlink first.");
  }
  capture::Watch{source}.install();
  if (!keeps_revisions) journal::forget_revisions(id);
  if (!before || !before->config.is_tracked()) journal::note_write(id, pg::clock_now());
  if (!replaced && (!before || !before->config.is_tracked())) catalog::trackers::forget(id);
  if (!pg::owns(GetUserId(), table) && !catalog::trackers::is_current_role(id))
    catalog::trackers::record_current_role(id);
  if (missed_changes) {
    // If this table replaces another, setting its surrogate keys leaves no marks.  The comparison
    // with the old table comes afterwards, and marks just the rows that differ.
    const ScopedValue compared{capture::unmarked_source,
                               replaced ? std::optional{id} : std::nullopt};
    relink(id);
  }
  const bool count_existing = config.arrived_at && !journal::has_arrivals(id);
  if (count_existing && !config.polling) capture::count_existing_rows(source);
  capture::restart_polling(source, count_existing);
  if (replaced) return take_over_readers(id, *replaced, retired);
  if (missed_changes && catalog::marts::has_subscribers(id)) {
    journal::touch(id, DateSet::everything(), ChangeKind::touch);
  }
  if (dates_changed) {
    rebind_readers(id);
  } else {
    rebind_undefined_readers(id);
  }
}

SQL_FUNCTION(track) {
  catalog::installation::require_ready("late_arrival.track()");
  const auto table = call.required<Oid>(0);
  require_may_track(table);
  if (call.required<std::string>(8) == "trigger") {
    capture::require_watchable(table);
  } else {
    require_pollable(pg::OpenTable{table, AccessShareLock});
  }
  if (const std::optional<catalog::Mart> mart = catalog::marts::of_table(table)) {
    throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE, fmt::format("cannot track mart \"{}\"", mart->name)}
        .hint("Another mart can read it without tracking.");
  }
  const catalog::SourceConfig config = config_from(call, pg::OpenTable{table, AccessShareLock});
  const std::optional<Interval> expect_every = write_interval_from(call, table);
  update::resume();
  if (is_in_place(table, config)) {
    const TableId id = catalog::sources::require_tracked(table).id;
    catalog::tables::confirm_name(id);
    rebind_undefined_readers(id);
  } else {
    require_may_configure(table, config);
    track_source(table, config);
    warn_if_no_dates(table, config);
  }
  if (catalog::write_intervals::save(catalog::sources::require_tracked(table).id, expect_every)) {
    require_may_configure(table, config);
    shmem::note_schedule_change();
  }
  return pg::kVoid;
}

SQL_FUNCTION(untrack) {
  catalog::installation::require_ready("late_arrival.untrack()");
  const auto table = call.required<Oid>(0);
  require_may_configure(table);
  const catalog::Source source = catalog::sources::require_tracked(table);
  catalog::locks::acquire(catalog::locks::Purpose::subscribe, source.id);
  require_unread(source.id, fmt::format("cannot untrack table \"{}\"", pg::name_of(table).name));
  capture::Watch::remove(source.id, table);
  catalog::sources::remove(source.id);
  catalog::write_intervals::save(source.id, std::nullopt);
  catalog::trackers::forget(source.id);
  journal::forget_revisions(source.id);
  for (const catalog::DimensionLink& link : catalog::dimensions::links_of(source.id))
    catalog::dimensions::unlink(source.id, link.dimension);
  return pg::kVoid;
}

SQL_FUNCTION(touch) {
  pg::require_writable("late_arrival.touch()");
  const auto table = call.required<Oid>(0);
  require_may_configure(table);
  const std::optional<catalog::Source> joined = catalog::sources::of_table(table);
  const catalog::Source source = joined ? *joined : catalog::sources::require_tracked(table);
  const DateSet dates{call.days(1, 2)};
  journal::touch(source.id, dates, ChangeKind::touch);
  if (source.config.polling && capture::is_remote(table))
    capture::touch_again_at_commit(source.id, dates);
  return pg::kVoid;
}

}  // namespace late_arrival::setup
