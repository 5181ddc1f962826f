#include "worker/lookout.hpp"

#include <algorithm>

#include "audit/alerts.hpp"
#include "catalog/locks.hpp"
#include "catalog/marts.hpp"
#include "catalog/settings.hpp"
#include "catalog/store.hpp"
#include "mart/inputs.hpp"
#include "pg/time_zone.hpp"
#include "shmem/worker_slots.hpp"

namespace late_arrival::worker {
namespace {

Duration allowance_of(const catalog::schedule::Item& mart) {
  return 2 * mart.every.value_or(0) + catalog::settings::stale_after_seconds * kSecond;
}

// Describes a lock that blocks the mart's run, if there is one: another process's lock on the mart,
// or a table lock that conflicts with writing its table or reading an input.  A request that is
// still waiting counts too, since the run would queue behind it.
std::optional<std::string> lock_in_the_way(TableId mart, int own_worker) {
  const pg::Result locks = catalog::store::run(
      R"(
      SELECT l.pid, c.relname::text
      FROM pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation
      WHERE l.database = $5 AND l.pid IS DISTINCT FROM $4
        AND (l.locktype = 'advisory' AND l.granted AND (l.classid, l.objsubid) = ($1::oid, $3)
             OR l.locktype = 'relation' AND EXISTS (
               SELECT FROM located_table t
               WHERE t.table_oid IN (l.relation, pg_partition_root(l.relation))
                 AND (t.table_id = ANY ($2) AND l.mode = 'AccessExclusiveLock'
                      OR t.table_id = $1 AND l.mode IN ('ShareLock', 'ShareRowExclusiveLock',
                                                        'ExclusiveLock', 'AccessExclusiveLock'))))
      ORDER BY l.granted DESC, l.relation LIMIT 1)",
      mart, catalog::marts::inputs_of(mart),
      static_cast<std::int32_t>(catalog::locks::Purpose::mart), own_worker, MyDatabaseId);
  if (locks.empty()) return std::nullopt;
  const auto pid = locks.front().optional<std::int32_t>(0);
  const std::string holder = pid ? fmt::format("process {}", *pid) : "a prepared transaction";
  if (const auto table = locks.front().optional<std::string>(1))
    return fmt::format("a lock on table \"{}\", taken by {}", *table, holder);
  return fmt::format("{}, which has run or changed the mart and has not committed", holder);
}

}  // namespace

bool Lookout::is_overdue(const Mart& mart, Moment since) const {
  return since + allowance_of(mart.item) <= looked_at_;
}

std::optional<Lookout::Delay> Lookout::own_delay(const Mart& mart) const {
  const Job& job = mart.item.job;
  if (!mart.oldest || !mart.item.every || !is_overdue(mart, *mart.oldest)) return std::nullopt;
  const auto because = [&](const std::string& reason) { return Delay{*mart.oldest, reason}; };

  const std::vector<shmem::Seat> seats = shmem::own_seats();
  const auto seat = std::ranges::find_if(
      seats, [&](const shmem::Seat& it) { return it.has_job() && it.job == job; });
  if (const auto lock = lock_in_the_way(job.table, seat != seats.end() ? seat->pid : 0))
    return because(*lock);
  if (mart.item.failures > 0) return because("a run that does not fail");

  // A mark has the time of the write, not of the commit, so a long transaction's changes are old as
  // soon as they are visible.  Do not blame the queue unless the job itself has waited too long.
  if (!is_overdue(mart, queue_.behind_since(job).value_or(looked_at_))) return std::nullopt;
  if (queue_.is_blocked(job, looked_at_)) return because("a lock that another transaction holds");
  if (seat != seats.end()) {
    return because(fmt::format("its run, which process {} began {} ago", seat->pid,
                               pg::in_words(looked_at_ - seat->started_at)));
  }
  if (const std::optional<TableId> below = queue_.awaited_by(job, looked_at_))
    return because(fmt::format("mart \"{}\"", marts_.at(*below).item.name));
  return because("a free worker");
}

void Lookout::look(const std::vector<catalog::schedule::Item>& items,
                   const std::map<TableId, pg::Instant>& oldest_pending) {
  looked_at_ = GetCurrentTimestamp();
  stale_after_at_look_ = catalog::settings::stale_after_seconds;
  marts_.clear();
  std::vector<TableId> ids;
  for (const catalog::schedule::Item& item : items) {
    if (item.job.kind != Job::Kind::run) continue;
    ids.push_back(item.job.table);
    Mart& mart = marts_[item.job.table] = {item, {}};
    if (const auto oldest = oldest_pending.find(item.job.table); oldest != oldest_pending.end())
      mart.oldest = static_cast<Moment>(oldest->second);
  }

  // For each mart, the delay that it causes to the marts above it.
  std::map<TableId, Delay> passed_up;
  for (const TableId id : mart::with_upstream(ids)) {
    if (!marts_.contains(id)) continue;
    const Mart& mart = marts_.at(id);
    std::optional<Delay> delay = own_delay(mart);
    if (mart.oldest && (delay || !mart.item.every)) {
      passed_up[id] = {*mart.oldest, fmt::format("mart \"{}\"{}", mart.item.name,
                                                 delay ? "" : ", which is run by hand only")};
    }
    for (const TableId below : catalog::marts::marts_read_by(id)) {
      const auto inherited = passed_up.find(below);
      if (inherited == passed_up.end()) continue;
      passed_up.try_emplace(id, inherited->second);
      if (!delay && is_overdue(mart, inherited->second.since)) delay = inherited->second;
    }
    if (!delay || !mart.item.every) continue;
    audit::raise_once_since(
        {"stale", id,
         fmt::format("mart \"{}\" is {} behind: it waits for {}", mart.item.name,
                     pg::in_words(looked_at_ - delay->since), delay->reason)},
        pg::Instant{delay->since});
  }
}

Moment Lookout::next_look() const {
  // A lower setting may make a mart stale that was not at the last look.
  if (catalog::settings::stale_after_seconds < stale_after_at_look_) return kLongAgo;
  Moment next = kNever;
  for (const auto& [id, mart] : marts_) {
    const std::optional<Moment> behind = queue_.behind_since(mart.item.job);
    if (!behind) continue;
    for (const Moment since : {*behind, mart.oldest.value_or(*behind)}) {
      if (!is_overdue(mart, since)) next = std::min(next, since + allowance_of(mart.item));
    }
  }
  return next;
}

}  // namespace late_arrival::worker
