// The pieces of work that a database's scheduler hands to its workers.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>

#include "core/ids.hpp"

namespace late_arrival::inline core {

// Both are in microseconds.  A Moment counts from 2000-01-01, like PostgreSQL's TimestampTz.
using Moment = std::int64_t;
using Duration = std::int64_t;

inline constexpr Moment kLongAgo = std::numeric_limits<Moment>::min();
inline constexpr Moment kNever = std::numeric_limits<Moment>::max();
inline constexpr Duration kMillisecond = 1000;
inline constexpr Duration kSecond = 1000 * kMillisecond;

struct Job {
  enum class Kind : std::uint8_t {
    run,    // reconcile a mart
    pull,   // pull a feed into its target
    check,  // look whether a mart has work that no mark speaks of, such as a day that has turned
    tidy,   // tidy a table's marks
  };

  Kind kind = Kind::run;
  TableId table{};
  // For a pull, a hash of the feed's name.  The name itself may not fit in shared memory.
  std::int64_t feed = 0;

  [[nodiscard]] bool is_chore() const { return kind == Kind::check || kind == Kind::tidy; }
  auto operator<=>(const Job&) const = default;
};

// What came of a job.
struct JobOutcome {
  enum class Result : std::uint8_t {
    done,
    // It was not due yet, failed, or was stopped.  It is still to be done.
    put_off,
    // Someone holds a lock that it needs.
    blocked,
    // A check found that the mart needs a run.
    found_work,
  };

  Result result = Result::done;
  // The earliest time for the next such job.
  Moment not_before = kLongAgo;
  // The worker could not even record a failure.  The extension may have been dropped, so the
  // scheduler should read the schedule again.
  bool doubts_schedule = false;
};

enum class Mishap : std::uint8_t {
  error,
  // The process ended, perhaps because the job made the whole server restart.
  death,
};

// How long to leave a mart or a feed alone after a mishap.  After errors that is 1 s, 2 s, 4 s and
// so on, and after deaths 10 s, 40 s, 160 s.  A job that took long to fail rests at least as long,
// so that it has a worker for half the time at most.  The longest wait is a little over an hour.
Duration back_off(Mishap mishap, std::int32_t earlier_failures, Duration time_spent);

}  // namespace late_arrival::inline core
