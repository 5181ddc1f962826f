// Decides which of a database's jobs starts next.  A job is "wanted" from when it has work to do
// until a worker starts it.
//
// - There are three lanes, each with its own limit on the jobs under way (its "places"): runs of
//   marts, pulls of feeds, and chores (checks and tidying).  So a slow feed never takes a mart's
//   place.  When workers are short, runs go first, but the other lanes still get a turn.
// - A run waits for the marts that it reads, if they were wanted before it.  It does not wait for
//   those wanted later, or a source that is always being written would keep it waiting for ever.
// - Owners take turns.  Among one owner's jobs, groups take turns: a group is the marts that read
//   the same tables.  So when a write makes 200 marts of one source due, a mart of another source
//   is the next to start, and not the 201st.
// - One owner or group may not fill a whole lane: with four places it gets three at most.  That
//   does not apply if the lane has only one place, or has no jobs of anyone else.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/jobs.hpp"

namespace late_arrival::inline core {

class JobQueue {
 public:
  // How a run or a pull is configured.
  struct Terms {
    std::uint32_t owner = 0;
    // The tables that it reads, sorted by id.  For a pull, the feed's target.
    std::vector<TableId> inputs = {};
    // The marts that it reads, directly or through other marts.
    std::vector<TableId> upstream = {};
    Moment not_before = kLongAgo;
    // Whether it is wanted again as soon as it ends.  That is for a feed, and for a mart that reads
    // a polled source, because no commit tells us of their changes.
    bool repeats = false;
  };

  // Replaces the runs and pulls.  Those that stay keep their place in the queue.
  void define(const std::map<Job, Terms>& jobs, Moment now);
  // Notes that the job has work to do.  If it is under way, it will be started again afterwards.  A
  // run or a pull that has not been defined is ignored.
  void want(const Job& job, Moment now);
  void want_readers_of(TableId table, Moment now);

  using Filter = std::function<bool(const Job&, Moment last_started)>;
  // Of the jobs that pass the filter, the one to start now if there is a worker for it.
  [[nodiscard]] std::optional<Job> next(Moment now, int max_runs, const Filter& filter = {}) const;
  void start(const Job& job, Moment now);
  // If the job wrote a table, call want_readers_of() for that table first, so that the readers
  // inherit the job's place in the queue.
  void finish(const Job& job, const JobOutcome& outcome, Moment now);

  [[nodiscard]] std::vector<Job> under_way() const;
  // The earliest time, from `after` on, at which a wanted job may start.
  [[nodiscard]] Moment next_due(Moment after = kLongAgo) const;
  [[nodiscard]] std::vector<TableId> inputs_of(const Job& job) const;

  // Since when a job has been wanted without getting done.
  [[nodiscard]] std::optional<Moment> behind_since(const Job& job) const;
  // Whether the job's last try ran into a lock.  This turns false a second after the next try falls
  // due: by then the job either lacks a worker, or has got past the lock.
  [[nodiscard]] bool is_blocked(const Job& job, Moment now) const {
    return now < entries_.at(job).counts_as_blocked_until;
  }
  // The upstream mart that a run is waiting for.
  [[nodiscard]] std::optional<TableId> awaited_by(const Job& job, Moment now) const;

 private:
  enum Lane : std::uint8_t { kRuns, kPulls, kChores, kLanes };

  struct Entry {
    Terms terms;
    // Numbers from 1 that identify its owner and its group (its "parties").  Chores have 0.
    std::size_t owner = 0;
    std::size_t group = 0;
    std::optional<Moment> wanted_since = {};
    // Set while the job is under way, to the value that wanted_since had when it started.
    std::optional<Moment> serving = {};
    std::optional<Moment> behind_since = {};
    Moment last_started = kLongAgo;
    // define() was called while the job was under way, so its terms may be newer than its outcome.
    bool was_redefined = false;
    int times_blocked = 0;
    Moment counts_as_blocked_until = kLongAgo;

    [[nodiscard]] bool is_ready(Moment now) const {
      return wanted_since && !serving && terms.not_before <= now;
    }
  };

  // The jobs of a lane, an owner or a group, taken together.
  struct Share {
    int jobs = 0;
    int under_way = 0;
    Moment last_started = kLongAgo;
  };

  static Lane lane_of(const Job& job);
  static void want(Entry& entry, Moment since);
  static bool has_place(int places, const Share& lane, const Share& owner, const Share& group);
  [[nodiscard]] std::optional<TableId> awaited_by(const Entry& entry, Moment now) const;
  void pass_on_place(const Job& finished, Moment since);

  std::map<Job, Entry> entries_;
  std::size_t parties_ = 1;
  std::array<Moment, kLanes> last_started_{kLongAgo, kLongAgo, kLongAgo};
};

}  // namespace late_arrival::inline core
