#include "catalog/locks.hpp"

#include "pg/error.hpp"

extern "C" {
#include "storage/lock.h"
#include "utils/inval.h"
}

namespace late_arrival::catalog::locks {
namespace {

LOCKTAG tag_of(Purpose purpose, TableId id) {
  LOCKTAG tag;
  SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, static_cast<uint32>(id), 0, static_cast<uint16>(purpose));
  return tag;
}

bool lock(Purpose purpose, TableId id, LOCKMODE mode, bool give_up) {
  const LOCKTAG tag = tag_of(purpose, id);
  if (pg::call(LockAcquire, &tag, mode, false, give_up) == LOCKACQUIRE_NOT_AVAIL) return false;
  // The last holder may have changed the catalogs.
  pg::call(AcceptInvalidationMessages);
  return true;
}

}  // namespace

void acquire(Purpose purpose, TableId id, LOCKMODE mode) { lock(purpose, id, mode, false); }

bool try_acquire(Purpose purpose, TableId id) { return lock(purpose, id, ExclusiveLock, true); }

void release(Purpose purpose, TableId id) {
  const LOCKTAG tag = tag_of(purpose, id);
  pg::call(LockRelease, &tag, ExclusiveLock, false);
}

bool is_taken(Purpose purpose, TableId id) {
  const LOCKTAG tag = tag_of(purpose, id);
  int holders = 0;
  pg::call(GetLockConflicts, &tag, ExclusiveLock, &holders);
  return holders > 0;
}

}  // namespace late_arrival::catalog::locks
