// The library's entry point.  Loading it defines the settings and registers the transaction
// callbacks.  If it is loaded through shared_preload_libraries, it also sets up shared memory and
// starts the launcher.  Without those, writes are still captured, but no worker runs the marts.

#include "capture/batch.hpp"
#include "capture/remote.hpp"
#include "catalog/settings.hpp"
#include "claim/claim.hpp"
#include "ddl/late_alerts.hpp"
#include "dimension/members.hpp"
#include "journal/tidy.hpp"
#include "shmem/touched_set.hpp"
#include "shmem/worker_slots.hpp"
#include "worker/worker.hpp"

extern "C" {
#include "storage/ipc.h"

PG_MODULE_MAGIC;
}

namespace late_arrival {
namespace {

shmem_request_hook_type next_request_hook = nullptr;
shmem_startup_hook_type next_startup_hook = nullptr;

void request_shared_memory() {
  if (next_request_hook != nullptr) next_request_hook();
  shmem::request_set();
  shmem::request_slots();
}

void attach_shared_memory() {
  if (next_startup_hook != nullptr) next_startup_hook();
  LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
  shmem::attach_set();
  shmem::attach_slots();
  LWLockRelease(AddinShmemInitLock);
}

}  // namespace

extern "C" PGDLLEXPORT void _PG_init() {
  catalog::settings::define();
  capture::watch_transactions();
  capture::watch_remote_transactions();
  claim::watch_transactions();
  ddl::watch_transactions();
  dimension::watch_transactions();
  journal::watch_for_tidying_requests();
  if (!process_shared_preload_libraries_in_progress || IsBinaryUpgrade) return;

  next_request_hook = std::exchange(shmem_request_hook, request_shared_memory);
  next_startup_hook = std::exchange(shmem_startup_hook, attach_shared_memory);
  shmem::watch_transactions();
  worker::register_launcher();
  worker::watch_utility_commands();
}

}  // namespace late_arrival
