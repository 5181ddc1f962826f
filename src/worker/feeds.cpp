#include "worker/feeds.hpp"

#include <algorithm>

#include "audit/alerts.hpp"
#include "catalog/store.hpp"
#include "feed/pull.hpp"
#include "pg/background.hpp"

namespace late_arrival::worker {
namespace {

// How soon the worker comes back to a feed that someone else is pulling, or whose table is locked.
constexpr TimestampTz kRetryWhenLoading = USECS_PER_SEC / 2;

// Nothing tells a feed that its origin has changed, so without a least wait it would spin.
TimestampTz next_pull_of(const std::string& name) {
  const pg::Result rows = catalog::store::run(R"(
      SELECT coalesce(retry_at, last_run_at + greatest(every, interval '1 second'), '-infinity')
      FROM feed WHERE feed = $1 AND every IS NOT NULL)",
                                              name);
  return rows.empty() ? DT_NOEND : rows.scalar<std::int64_t>();
}

// A pull by hand may have moved the time since it was read.
void pull_if_due(const std::string& name) {
  const std::optional<catalog::Feed> feed = catalog::feeds::lock(name);
  if (!feed || next_pull_of(name) > GetCurrentTimestamp()) return;
  const pg::Result owner = catalog::store::run(
      "SELECT coalesce(pg_get_userbyid(owner_oid)::text, owner_name) FROM located_table "
      "WHERE table_id = $1",
      feed->target);
  feed::pull(*feed, owner.scalar<std::string>());
}

// The wait doubles from a second to about an hour, and is never shorter than "every".
void record_feed_failure(const std::string& name, const std::string& error) {
  const pg::Result failed = catalog::store::run(R"(
      UPDATE feed
      SET failures = failures + 1, last_error = $2,
          retry_at = clock_timestamp() + greatest(every, interval '1 second' * 2 ^ least(failures, 12))
      WHERE feed = $1 RETURNING target_id, failures)",
                                                name, error);
  if (failed.empty() || failed.front().get<std::int32_t>(1) > 1) return;
  audit::raise(
      {"failing", failed.scalar<TableId>(),
       fmt::format("feed \"{}\" is failing: its owner can read why in late_arrival.watermarks",
                   name)});
}

}  // namespace

void FeedSchedule::load() {
  due_.clear();
  for (const std::string& name :
       catalog::store::run("SELECT feed FROM feed WHERE every IS NOT NULL").column<std::string>()) {
    due_.emplace(name, next_pull_of(name));
  }
}

TimestampTz FeedSchedule::next_due() const {
  TimestampTz next = DT_NOEND;
  for (const auto& [name, due] : due_) next = std::min(next, due);
  return next;
}

FeedSchedule::Round FeedSchedule::pull_due() {
  Round round;
  for (auto& entry : due_) {
    const std::string& name = entry.first;
    TimestampTz& due = entry.second;
    if (due > GetCurrentTimestamp()) continue;
    const auto failure = pg::in_transaction(fmt::format("pull feed \"{}\"", name), [&] {
      pull_if_due(name);
      due = next_pull_of(name);
    });
    round.pulled_any = true;
    if (!failure) continue;

    due = GetCurrentTimestamp() + kRetryWhenLoading;
    if (failure->is_lock_conflict) continue;
    const auto unrecorded = pg::in_transaction("record a failure", [&] {
      record_feed_failure(name, failure->summary);
      due = next_pull_of(name);
    });
    round.doubts_schedule |= unrecorded && !unrecorded->is_lock_conflict;
  }
  return round;
}

}  // namespace late_arrival::worker
