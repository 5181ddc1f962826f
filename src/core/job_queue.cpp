#include "core/job_queue.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace late_arrival::inline core {
namespace {

// While runs are waiting, pulls and chores each start a job this often.
constexpr Duration kTurnForOthers = 200 * kMillisecond;
// A blocked job is tried again after kFirstRetry, and then after twice as long each time.
constexpr Duration kFirstRetry = 25 * kMillisecond;
constexpr int kMostRetryDoublings = 5;
// A retry that is going to run into the lock again does so within this time of falling due.
constexpr Duration kTimeToMeetLock = kSecond;

}  // namespace

JobQueue::Lane JobQueue::lane_of(const Job& job) {
  if (job.is_chore()) return kChores;
  return job.kind == Job::Kind::run ? kRuns : kPulls;
}

void JobQueue::define(const std::map<Job, Terms>& jobs, Moment now) {
  for (auto at = entries_.begin(); at != entries_.end();) {
    auto& [job, entry] = *at;
    const bool is_gone = !job.is_chore() && !jobs.contains(job);
    if (is_gone && !entry.serving) {
      at = entries_.erase(at);
      continue;
    }
    // A removed job that is under way keeps its place until it ends, and is never due again.
    if (is_gone) entry = {{.not_before = kNever}, 0, 0, {}, entry.serving};
    entry.was_redefined = !job.is_chore() && entry.serving.has_value();
    ++at;
  }

  // A group's key is its lane, owner and inputs.  An owner's key is the same with no inputs.
  std::map<std::tuple<Lane, std::uint32_t, std::optional<std::vector<TableId>>>, std::size_t> ids;
  for (const auto& [job, terms] : jobs) {
    Entry& entry = entries_[job];
    entry.terms = terms;
    entry.owner = ids.try_emplace({lane_of(job), terms.owner, {}}, ids.size() + 1).first->second;
    entry.group =
        ids.try_emplace({lane_of(job), terms.owner, terms.inputs}, ids.size() + 1).first->second;
    if (terms.repeats) want(entry, now);
  }
  parties_ = ids.size() + 1;
}

void JobQueue::want(Entry& entry, Moment since) {
  entry.wanted_since = std::min(entry.wanted_since.value_or(since), since);
  if (!entry.behind_since) entry.behind_since = since;
}

void JobQueue::want(const Job& job, Moment now) {
  if (job.is_chore() || entries_.contains(job)) want(entries_[job], now);
}

// If the table is itself a mart, it is wanted too: touch() on a mart leaves marks under its own id.
void JobQueue::want_readers_of(TableId table, Moment now) {
  for (auto& [job, entry] : entries_) {
    if (job.kind == Job::Kind::run &&
        (job.table == table || std::ranges::binary_search(entry.terms.inputs, table)))
      want(entry, now);
  }
}

bool JobQueue::has_place(int places, const Share& lane, const Share& owner, const Share& group) {
  if (lane.under_way >= places) return false;
  const auto would_shut_others_out = [&](const Share& party) {
    return places > 1 && party.under_way == places - 1 && party.jobs < lane.jobs;
  };
  return !would_shut_others_out(owner) && !would_shut_others_out(group);
}

std::optional<TableId> JobQueue::awaited_by(const Entry& entry, Moment now) const {
  for (const TableId mart : entry.terms.upstream) {
    const auto below = entries_.find({Job::Kind::run, mart});
    if (below == entries_.end()) continue;
    const Entry& other = below->second;
    const std::optional<Moment> since = other.is_ready(now) ? other.wanted_since : other.serving;
    if (since && since <= entry.wanted_since) return mart;
  }
  return std::nullopt;
}

std::optional<Job> JobQueue::next(Moment now, int max_runs, const Filter& filter) const {
  std::array<Share, kLanes> lanes;
  std::vector<Share> parties(parties_);
  for (const auto& [job, entry] : entries_) {
    for (Share* share : {&lanes.at(lane_of(job)), &parties[entry.owner], &parties[entry.group]}) {
      ++share->jobs;
      share->under_way += entry.serving ? 1 : 0;
      share->last_started = std::max(share->last_started, entry.last_started);
    }
  }

  const std::array<int, kLanes> places{max_runs, std::max(max_runs / 2, 1), 1};
  std::optional<Job> best;
  std::tuple<Moment, int, Moment, int, Moment, std::optional<Moment>> best_rank;
  for (const auto& [job, entry] : entries_) {
    const Lane lane = lane_of(job);
    const Share& owner = parties[entry.owner];
    const Share& group = parties[entry.group];
    if (!entry.is_ready(now) || !has_place(places.at(lane), lanes.at(lane), owner, group)) continue;
    const decltype(best_rank) rank{lane == kRuns ? now - kTurnForOthers : last_started_.at(lane),
                                   owner.under_way,
                                   owner.last_started,
                                   group.under_way,
                                   group.last_started,
                                   entry.wanted_since};
    if (best && rank >= best_rank) continue;
    if ((filter && !filter(job, entry.last_started)) || awaited_by(entry, now)) continue;
    best = job;
    best_rank = rank;
  }
  return best;
}

void JobQueue::start(const Job& job, Moment now) {
  Entry& entry = entries_[job];
  want(entry, now);
  entry.serving = std::exchange(entry.wanted_since, std::nullopt);
  // No two starts have the same time, so that turns go round even if the clock stands still.
  entry.last_started = std::max(now, last_started_.at(lane_of(job)) + 1);
  last_started_.at(lane_of(job)) = entry.last_started;
}

// Lets the readers of a finished mart count as wanted since that mart was.
//
// Say that "total" reads a source and "monthly", and "monthly" reads "daily".  A write makes
// "daily" and "total" due.  "monthly" is wanted only once "daily" has run, but must still go before
// "total".
void JobQueue::pass_on_place(const Job& finished, Moment since) {
  for (auto& [job, entry] : entries_) {
    if (job.kind == Job::Kind::run && entry.wanted_since &&
        std::ranges::binary_search(entry.terms.inputs, finished.table))
      want(entry, since);
  }
}

void JobQueue::finish(const Job& job, const JobOutcome& outcome, Moment now) {
  using Result = JobOutcome::Result;
  Entry& entry = entries_.at(job);
  const Moment since = std::exchange(entry.serving, std::nullopt).value_or(now);
  if (job.is_chore()) {
    if (outcome.result == Result::found_work) want({Job::Kind::run, job.table}, now);
    if (!entry.wanted_since) entries_.erase(job);
    return;
  }

  const bool has_newer_terms = std::exchange(entry.was_redefined, false);
  Moment not_before = outcome.not_before;
  if (outcome.result == Result::blocked) {
    not_before = now + (kFirstRetry << entry.times_blocked);
    entry.times_blocked = std::min(entry.times_blocked + 1, kMostRetryDoublings);
    entry.counts_as_blocked_until = not_before + kTimeToMeetLock;
  } else {
    entry.times_blocked = 0;
    entry.counts_as_blocked_until = kLongAgo;
  }
  // With newer terms we cannot tell which time is right.  Starting too early does no harm, because
  // the worker reads the schedule again before it begins.
  if (has_newer_terms && outcome.result == Result::done) {
    not_before = entry.terms.not_before;
  } else if (has_newer_terms) {
    not_before = std::max(entry.terms.not_before, std::min(not_before, now + kSecond));
  }
  entry.terms.not_before = not_before;

  if (outcome.result == Result::done) entry.behind_since = entry.wanted_since;
  if (outcome.result != Result::done || entry.terms.repeats) want(entry, now);
  if (outcome.result == Result::done && job.kind == Job::Kind::run) pass_on_place(job, since);
}

std::vector<Job> JobQueue::under_way() const {
  std::vector<Job> jobs;
  for (const auto& [job, entry] : entries_) {
    if (entry.serving) jobs.push_back(job);
  }
  return jobs;
}

Moment JobQueue::next_due(Moment after) const {
  Moment next = kNever;
  for (const auto& [job, entry] : entries_) {
    if (entry.wanted_since && !entry.serving && entry.terms.not_before >= after)
      next = std::min(next, entry.terms.not_before);
  }
  return next;
}

std::vector<TableId> JobQueue::inputs_of(const Job& job) const {
  return entries_.at(job).terms.inputs;
}

std::optional<Moment> JobQueue::behind_since(const Job& job) const {
  const auto entry = entries_.find(job);
  return entry != entries_.end() ? entry->second.behind_since : std::nullopt;
}

std::optional<TableId> JobQueue::awaited_by(const Job& job, Moment now) const {
  const auto entry = entries_.find(job);
  if (entry == entries_.end() || !entry->second.is_ready(now)) return std::nullopt;
  return awaited_by(entry->second, now);
}

}  // namespace late_arrival::inline core
