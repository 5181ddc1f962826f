// Background processes: starting one, and living as one.
#pragma once

#include <functional>
#include <optional>

#include "pg/error.hpp"

extern "C" {
#include "postmaster/bgworker.h"
}

namespace late_arrival::pg {

// A process of this library that starts once recovery is over and is not restarted.
BackgroundWorker describe_background(const char* type, const char* function);

// Never fails; gives false if no worker slot is free.  With a handle, the caller's latch is set
// when the process starts and when it ends.
bool start_background(const char* type, const char* function, Oid database,
                      BackgroundWorkerHandle** handle = nullptr);

void handle_standard_signals();
// Connects as the bootstrap superuser, and overrides the defaults that a database's owner can set
// and our work cannot bear.  InvalidOid gives access to the shared catalogs alone.
void connect_background(Oid database);

// Runs `body` in a transaction of its own.  If it fails, the error is logged and returned.
struct Failure {
  bool is_lock_conflict;
  std::string summary;
};
std::optional<Failure> in_transaction(const std::string& activity,
                                      const std::function<void()>& body);

// Sleeps until the time or until the latch is set, then handles interrupts and reloads.
void sleep_until(TimestampTz time);

}  // namespace late_arrival::pg
