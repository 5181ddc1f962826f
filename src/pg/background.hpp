// Starting a background process, and the transactions, time limits and sleeping inside one.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "pg/error.hpp"

extern "C" {
#include "postmaster/bgworker.h"
}

namespace late_arrival::pg {

// Describes a process that runs `function` of this library.  It starts once recovery is over, and
// is not restarted.
BackgroundWorker describe_background(const char* type, const char* function);

// Never fails; gives false if no worker slot is free.  With a handle, the caller's latch is set
// when the process starts and when it ends.
bool start_background(const char* type, const char* function, Oid database,
                      BackgroundWorkerHandle** handle = nullptr);

void handle_standard_signals();
// Connects as the bootstrap superuser.  It overrides the settings that would break our work if a
// database's owner changed their defaults.  InvalidOid gives access to the shared catalogs alone.
void connect_background(Oid database);

struct Failure {
  bool is_lock_conflict;
  std::string summary;
};
// Runs `body` in a transaction of its own.  If it fails, the error is logged and returned.
std::optional<Failure> in_transaction(const std::string& activity,
                                      const std::function<void()>& body);

// For as long as it exists, cancels whatever the process is doing once the time is up.  If that is
// ignored for five seconds, it terminates the process.  0 is no limit.
class TimeLimit {
 public:
  explicit TimeLimit(std::int64_t microseconds);
  ~TimeLimit();
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;

  [[nodiscard]] bool has_passed() const { return GetCurrentTimestamp() >= deadline_; }

 private:
  TimestampTz deadline_ = DT_NOEND;
};

// Drops a cancellation that came too late for the work that it was meant for.
inline void forget_cancellation() { QueryCancelPending = 0; }

void reload_settings_if_asked();
// Sleeps until the time or until the latch is set, then handles interrupts and reloads.
void sleep_until(TimestampTz time);

}  // namespace late_arrival::pg
