#include "shmem/worker_slots.hpp"

#include <new>

extern "C" {
#include "storage/shmem.h"
}

namespace late_arrival::shmem {
namespace {

constexpr const char* kBoardName = "late_arrival board";

Board* board = nullptr;
LWLock* board_lock = nullptr;

}  // namespace

DatabaseSlot* Board::find_or_add(Oid database) {
  if (databases.size() == kMaxDatabases && !databases.contains(database)) return nullptr;
  return &databases[database];
}

LockedBoard::LockedBoard() { LWLockAcquire(board_lock, LW_EXCLUSIVE); }

LockedBoard::~LockedBoard() { LWLockRelease(board_lock); }

Board* LockedBoard::operator->() const { return board; }

void request_board() {
  RequestAddinShmemSpace(sizeof(Board));
  RequestNamedLWLockTranche(kBoardName, 1);
}

void attach_board() {
  bool found = false;
  void* memory = ShmemInitStruct(kBoardName, sizeof(Board), &found);
  board = found ? static_cast<Board*>(memory) : new (memory) Board;
  board_lock = &GetNamedLWLockTranche(kBoardName)->lock;
}

bool is_shared() { return board != nullptr; }

void post(News news) {
  Latch* latch = nullptr;
  {
    const LockedBoard locked;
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
