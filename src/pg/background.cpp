#include "pg/background.hpp"

#include <algorithm>
#include <csignal>

extern "C" {
#include "pgstat.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/timeout.h"
}

namespace late_arrival::pg {
namespace {

TimeoutId termination_timer() {
  static const TimeoutId timer = call(
      RegisterTimeout, USER_TIMEOUT, +[] { kill(MyProcPid, SIGTERM); });
  return timer;
}

}  // namespace

BackgroundWorker describe_background(const char* type, const char* function) {
  BackgroundWorker worker{};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = BGW_NEVER_RESTART;
  strlcpy(worker.bgw_library_name, "late_arrival", BGW_MAXLEN);
  strlcpy(worker.bgw_function_name, function, BGW_MAXLEN);
  strlcpy(worker.bgw_name, type, BGW_MAXLEN);
  strlcpy(worker.bgw_type, type, BGW_MAXLEN);
  return worker;
}

bool start_background(const char* type, const char* function, Oid database,
                      BackgroundWorkerHandle** handle) {
  BackgroundWorker worker = describe_background(type, function);
  worker.bgw_main_arg = ObjectIdGetDatum(database);
  worker.bgw_notify_pid = handle != nullptr ? MyProcPid : 0;
  return RegisterDynamicBackgroundWorker(&worker, handle);
}

void handle_standard_signals() {
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  pqsignal(SIGTERM, die);
  BackgroundWorkerUnblockSignals();
}

void connect_background(Oid database) {
  call([&] {
    BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, 0);
    const auto pin = [](const char* name, const char* value) {
      SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
    };
    pin("search_path", "");
    pin("default_transaction_isolation", "read committed");
    pin("default_transaction_read_only", "off");
    pin("check_function_bodies", "on");
    pin("application_name", MyBgworkerEntry->bgw_type);
    // If a user's transaction and ours wait for each other, ours gives way before the deadlock
    // check can pick the user's.
    pin("lock_timeout", "100ms");
#if PG_VERSION_NUM >= 170000
    // This timeout terminates the process, and would do so at each retry of a long run.  Runs have
    // time limits of their own.
    pin("transaction_timeout", "0");
#endif
  });
}

std::optional<Failure> in_transaction(const std::string& activity,
                                      const std::function<void()>& body) {
  MemoryContext outside = CurrentMemoryContext;
  const std::optional<Error> error = caught([&] {
    call([&] {
      SetCurrentStatementStartTimestamp();
      StartTransactionCommand();
      PushActiveSnapshot(GetTransactionSnapshot());
      pgstat_report_activity(STATE_RUNNING, activity.c_str());
    });
    body();
    call([] {
      PopActiveSnapshot();
      CommitTransactionCommand();
    });
  });

  // Copy what we need from the error first, because the abort frees it.
  std::optional<Failure> failure;
  if (error) {
    failure = Failure{error->is_lock_conflict(), error->summary()};
    report(failure->is_lock_conflict ? DEBUG1 : LOG, fmt::format("could not {}", activity), *error);
  }
  call([&] {
    if (failure) AbortOutOfAnyTransaction();
    pgstat_report_activity(STATE_IDLE, nullptr);
    pgstat_report_stat(false);
  });
  MemoryContextSwitchTo(outside);
  return failure;
}

TimeLimit::TimeLimit(std::int64_t microseconds) {
  if (microseconds == 0) return;
  deadline_ = GetCurrentTimestamp() + microseconds;
  call(enable_timeout_at, STATEMENT_TIMEOUT, deadline_);
  call(enable_timeout_at, termination_timer(), deadline_ + 5 * USECS_PER_SEC);
}

TimeLimit::~TimeLimit() {
  if (deadline_ == DT_NOEND) return;
  disable_timeout(STATEMENT_TIMEOUT, false);
  disable_timeout(termination_timer(), false);
}

void reload_settings_if_asked() {
  if (ConfigReloadPending == 0) return;
  ConfigReloadPending = 0;
  call(ProcessConfigFile, PGC_SIGHUP);
}

void sleep_until(TimestampTz time) {
  const TimestampTz now = GetCurrentTimestamp();
  const long milliseconds =
      TimestampDifferenceMilliseconds(now, std::clamp(time, now, now + USECS_PER_HOUR));
  call([&] {
    WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
              PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
  });
  reload_settings_if_asked();
}

}  // namespace late_arrival::pg
