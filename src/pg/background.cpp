#include "pg/background.hpp"

#include <algorithm>
#include <csignal>

extern "C" {
#include "pgstat.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
}

namespace late_arrival::pg {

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

  // The abort frees the error.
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

void sleep_until(TimestampTz time) {
  const TimestampTz now = GetCurrentTimestamp();
  const long milliseconds =
      TimestampDifferenceMilliseconds(now, std::clamp(time, now, now + USECS_PER_HOUR));
  call([&] {
    WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
              PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
    if (ConfigReloadPending != 0) {
      ConfigReloadPending = 0;
      ProcessConfigFile(PGC_SIGHUP);
    }
  });
}

}  // namespace late_arrival::pg
