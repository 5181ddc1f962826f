// Which of a database's jobs goes next.
//
// - Runs, pulls and chores (checks and tidying) each have places of their own, so a slow feed takes
//   no mart's place.  When workers are short, runs go first, but the others still get a turn.
// - A run waits for the marts under it that were wanted before it.  It does not wait for those that
//   were wanted later, or a source that is always being written would keep it waiting for ever.
// - Owners take turns.  Among one owner's jobs, groups take turns: a group is the marts that read
//   the same tables.  So when a write makes 200 marts of one source due, a mart of another source
//   is the next to start, and not the 201st.
// - One owner or group never takes the last of several places while it has all the others, unless
//   it is alone in the database.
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
  // What the database says of a run or a pull.
  struct Terms {
    std::uint32_t owner = 0;
    // The tables that it reads, in order.  For a pull, its target.
    std::vector<TableId> inputs = {};
    // The marts under it, at any depth.
    std::vector<TableId> upstream = {};
    Moment not_before = kLongAgo;
    // For a feed or a polled source, of whose changes no commit brings news.
    bool repeats = false;
  };

  // Replaces the runs and pulls.  Those that stay keep their place in the queue.
  void define(const std::map<Job, Terms>& jobs, Moment now);
  // Does nothing for a run or a pull that is not defined.  A job under way will be done again.
  void want(const Job& job, Moment now);
  void want_readers_of(TableId table, Moment now);

  using Filter = std::function<bool(const Job&, Moment last_started)>;
  // Of the jobs that pass the filter, the one to start now if there is a worker for it.
  [[nodiscard]] std::optional<Job> next(Moment now, int max_runs, const Filter& filter = {}) const;
  void start(const Job& job, Moment now);
  // Call it after want_readers_of() for the marks that the job left.
  void finish(const Job& job, const JobOutcome& outcome, Moment now);

  [[nodiscard]] std::vector<Job> under_way() const;
  // The earliest time, from `after` on, at which a wanted job may start.
  [[nodiscard]] Moment next_due(Moment after = kLongAgo) const;
  [[nodiscard]] std::vector<TableId> inputs_of(const Job& job) const;

  // Since when a job has been wanted without getting done.
  [[nodiscard]] std::optional<Moment> behind_since(const Job& job) const;
  // Whether its tries keep meeting a lock.  That ends when the next try is long overdue, as for
  // want of a worker, or has lasted so long that it must have got past the lock.
  [[nodiscard]] bool is_blocked(const Job& job, Moment now) const {
    return now < entries_.at(job).counts_as_blocked_until;
  }
  // The mart under it that a run is waiting for.
  [[nodiscard]] std::optional<TableId> awaited_by(const Job& job, Moment now) const;

 private:
  enum Lane : std::uint8_t { kRuns, kPulls, kChores, kLanes };

  struct Entry {
    Terms terms;
    // Numbers from 1 that stand for its owner and its group, in its lane.  Chores have 0.
    std::size_t owner = 0;
    std::size_t group = 0;
    std::optional<Moment> wanted_since = {};
    // While it is under way, what wanted_since was at its start.
    std::optional<Moment> serving = {};
    std::optional<Moment> behind_since = {};
    Moment last_started = kLongAgo;
    // Its terms were read again while it was under way, so they may be newer than its outcome.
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
