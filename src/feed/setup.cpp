// Setting up feeds: create_feed(), set_watermark() and drop_feed().

#include "catalog/installation.hpp"
#include "catalog/loads.hpp"
#include "feed/mapping.hpp"
#include "feed/origin.hpp"
#include "feed/target.hpp"
#include "feed/text_dates.hpp"
#include "setup/arguments.hpp"
#include "shmem/touched_set.hpp"
#include "shmem/worker_slots.hpp"
#include "update/resume.hpp"

namespace late_arrival::feed {
namespace {

Interval checked_span(const Interval& span, const char* argument, const std::string& feed) {
  if (pg::length_of(span)) return span;
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                  fmt::format(R"("{}" of feed "{}" must be from 0 to 100 years)", argument, feed)}
      .hint("Give an interval such as '5 minutes'.");
}

bool is_partial(const std::string& nulls) {
  if (nulls == "set" || nulls == "keep") return nulls == "keep";
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE, fmt::format("nulls cannot be \"{}\"", nulls)}
      .hint("Use 'set' or 'keep'.");
}

// Pulls run as the target's owner, and in other connections.
void require_pullable(const pg::OpenTable& origin, Oid target) {
  require_origin(origin, target);
  if (origin.form().relpersistence == RELPERSISTENCE_TEMP) {
    throw pg::Error{
        ERRCODE_WRONG_OBJECT_TYPE,
        fmt::format("temporary relation \"{}\" cannot be a feed's origin", origin.name())}
        .hint("Name one that outlasts the connection.");
  }
  const Oid owner = pg::owner_of(target);
  if (!pg::can_read_all(owner, origin.oid())) {
    throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
                    fmt::format(R"(role "{}" cannot read all of "{}")",
                                pg::call(GetUserNameFromId, owner, false), origin.name())}
        .detail("A feed runs as the owner of its target.")
        .hint("Grant it SELECT, or name a view that it can read.");
  }
}

catalog::FeedConfig config_from(const pg::Call& call, const std::string& name, Oid table) {
  const pg::OpenTable target{table, AccessShareLock};
  const pg::OpenTable origin{call.required<Oid>(1), AccessShareLock};
  require_pullable(origin, table);

  catalog::FeedConfig config{pg::name_of(origin.oid()),
                             modification_column(origin, call.required<std::string>(3)).first.name,
                             call.optional<std::string>(5),
                             key_of(target, call.names(4)),
                             {},
                             checked_span(call.required<Interval>(6), "overlap", name),
                             setup::time_zone_named(call.required<std::string>(7)),
                             call.optional<Interval>(8),
                             call.optional<std::string>(9),
                             is_partial(call.added<std::string>(10, "set")),
                             date_order_named(call.optional<std::string>(11))};
  if (config.voided) config.voided = void_column(origin, *config.voided).name;
  if (config.sequence) config.sequence = sequence_column(origin, *config.sequence).name;
  if (config.every) checked_span(*config.every, "every", name);

  const Mapping mapping{origin, target, config.key};
  mapping.require(
      [](const pg::TableColumn& column) { return column.not_null && !column.has_default; });
  for (const LoadedColumn& column : mapping.columns()) config.columns.push_back(column.to.name);
  return config;
}

// Versions are remembered by key, for all the feeds of a target together.
void require_shared_key(const std::string& name, TableId target,
                        const catalog::FeedConfig& config) {
  const std::optional<catalog::Feed> other =
      catalog::feeds::with_other_key(name, target, config.key);
  if (!other) return;
  throw pg::Error{
      ERRCODE_INVALID_PARAMETER_VALUE,
      fmt::format(R"(feed "{}" must have the same key as feed "{}")", name, other->name)}
      .detail(fmt::format("Both load table \"{}\".", catalog::tables::name_of(target).name))
      .hint(fmt::format("Use the key ({}).", pg::quoted_list(other->config.key)));
}

// Changes an existing feed.  The watermark is reset if the change affects which rows are read or
// how they are interpreted, because rows behind it were loaded under the old configuration.
void reconfigure(const catalog::Feed& before, TableId target, const catalog::FeedConfig& config) {
  const catalog::FeedConfig& old = before.config;
  catalog::feeds::reconfigure(before.name, target, config);
  if (before.target != target) {
    catalog::feeds::forget_unused_versions(before.target);
  } else if (old.key != config.key) {
    catalog::loads::forget_versions(target);
  } else if (old.sequence && old.sequence != config.sequence) {
    catalog::loads::forget_positions(target);
  }
  const bool same_origin = config.origin == old.origin || config.origin == before.declared_origin;
  if (before.target != target || !same_origin || old.modified_at != config.modified_at ||
      old.key != config.key || old.time_zone != config.time_zone ||
      old.sequence != config.sequence || old.is_partial != config.is_partial ||
      (old.date_order == "DMY") != (config.date_order == "DMY"))
    catalog::feeds::set_watermark(before.name, std::nullopt);
}

}  // namespace

SQL_FUNCTION(create_feed) {
  catalog::installation::require_ready("late_arrival.create_feed()");
  const auto name = call.required<std::string>(0);
  if (name.empty() || name.size() >= NAMEDATALEN) {
    throw pg::Error{ERRCODE_INVALID_NAME, fmt::format("\"{}\" cannot be the name of a feed", name)}
        .hint(fmt::format("Give it a name of 1 to {} bytes.", NAMEDATALEN - 1));
  }
  const auto table = call.required<Oid>(2);
  require_loadable(table);
  const catalog::FeedConfig config = config_from(call, name, table);
  update::resume();

  const TableId target = enrol_target(table, catalog::tables::Inherit::from_dropped_or_renamed);
  catalog::tables::confirm_name(target);
  if (catalog::feeds::is_declared_as(name, target, config)) return pg::kVoid;

  // Take the locks in the same order as a pull does: first the feed, then the target's turn.
  std::optional<catalog::Feed> before;
  if (catalog::feeds::find(name) || !catalog::feeds::add(name, target, config))
    before = catalog::feeds::lock_owned(name);
  catalog::loads::take_turn(target);
  require_shared_key(name, target, config);
  if (before) reconfigure(*before, target, config);

  shmem::note_schedule_change();
  if (config.every) setup::notice_if_no_worker("feed", name, "pull");
  return pg::kVoid;
}

SQL_FUNCTION(set_watermark) {
  catalog::installation::require_ready("late_arrival.set_watermark()");
  const catalog::Feed feed = catalog::feeds::lock_owned(call.required<std::string>(0));
  std::optional<pg::Instant> watermark = call.optional<pg::Instant>(1);
  if (watermark > pg::clock_now()) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("watermark of feed \"{}\" must not be in the future", feed.name)}
        .hint("Use now() to skip all that the origin has so far.");
  }
  if (watermark == pg::Instant{DT_NOBEGIN}) watermark.reset();
  catalog::feeds::set_watermark(feed.name, watermark);
  return pg::kVoid;
}

SQL_FUNCTION(drop_feed) {
  catalog::installation::require_ready("late_arrival.drop_feed()");
  const auto name = call.required<std::string>(0);
  if (const auto feed = catalog::feeds::find(name); feed && catalog::tables::is_own(feed->target))
    shmem::stop_jobs(Job::Kind::pull, feed->target);
  catalog::feeds::remove(catalog::feeds::lock_owned(name));
  shmem::note_schedule_change();
  return pg::kVoid;
}

}  // namespace late_arrival::feed
