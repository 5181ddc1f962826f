#include "worker/feeds.hpp"

#include <algorithm>

#include "audit/alerts.hpp"
#include "catalog/tables.hpp"
#include "feed/pull.hpp"
#include "pg/background.hpp"

namespace late_arrival::worker {
namespace {

// How soon the worker comes back to a feed that someone else is pulling, or whose table is locked.
constexpr TimestampTz kRetryWhenLoading = USECS_PER_SEC / 2;

// A pull by hand may have moved the time since it was read.
void pull_if_due(const std::string& name) {
  const std::optional<catalog::Feed> feed = catalog::feeds::lock(name);
  if (!feed || catalog::feeds::next_pull_of(name) > GetCurrentTimestamp()) return;
  feed::pull(*feed, catalog::tables::owner_name_of(feed->target));
}

void record_feed_failure(const std::string& name, const std::string& error) {
  if (catalog::feeds::count_failure(name, error) != 1) return;
  audit::raise(
      {"failing", catalog::feeds::find(name).value().target,
       fmt::format("feed \"{}\" is failing: its owner can read why in late_arrival.watermarks",
                   name)});
}

}  // namespace

void FeedSchedule::load() {
  due_.clear();
  for (const std::string& name : catalog::feeds::scheduled()) {
    due_.emplace(name, catalog::feeds::next_pull_of(name));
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
      due = catalog::feeds::next_pull_of(name);
    });
    round.pulled_any = true;
    if (!failure) continue;

    due = GetCurrentTimestamp() + kRetryWhenLoading;
    if (failure->is_lock_conflict) continue;
    const auto unrecorded = pg::in_transaction("record a failure", [&] {
      record_feed_failure(name, failure->summary);
      due = catalog::feeds::next_pull_of(name);
    });
    round.doubts_schedule |= unrecorded && !unrecorded->is_lock_conflict;
  }
  return round;
}

}  // namespace late_arrival::worker
