#include "shmem/worker_slots.hpp"

#include <new>

extern "C" {
#include "storage/shmem.h"
}

namespace late_arrival::shmem {
namespace {

constexpr const char* kSlotsName = "late_arrival worker slots";

WorkerSlots* slots = nullptr;
LWLock* slots_lock = nullptr;

}  // namespace

DatabaseSlot* WorkerSlots::find_or_add(Oid database) {
  if (databases.size() == kMaxDatabases && !databases.contains(database)) return nullptr;
  return &databases[database];
}

LockedSlots::LockedSlots() { LWLockAcquire(slots_lock, LW_EXCLUSIVE); }

LockedSlots::~LockedSlots() { LWLockRelease(slots_lock); }

WorkerSlots* LockedSlots::operator->() const { return slots; }

void request_slots() {
  RequestAddinShmemSpace(sizeof(WorkerSlots));
  RequestNamedLWLockTranche(kSlotsName, 1);
}

void attach_slots() {
  bool found = false;
  void* memory = ShmemInitStruct(kSlotsName, sizeof(WorkerSlots), &found);
  slots = found ? static_cast<WorkerSlots*>(memory) : new (memory) WorkerSlots;
  slots_lock = &GetNamedLWLockTranche(kSlotsName)->lock;
}

bool is_shared() { return slots != nullptr; }

void post(News news) {
  Latch* latch = nullptr;
  {
    const LockedSlots locked;
    DatabaseSlot* slot = locked->find_or_add(MyDatabaseId);
    if (slot == nullptr) return;
    // Whoever left the earlier news has set the latch.
    if (!slot->news.any()) {
      latch = slot->worker_latch != nullptr ? slot->worker_latch : locked->launcher_latch;
    }
    slot->news.dates |= news.dates;
    slot->news.overflow |= news.overflow;
    slot->news.schedule |= news.schedule;
  }
  if (latch != nullptr) SetLatch(latch);
}

}  // namespace late_arrival::shmem
