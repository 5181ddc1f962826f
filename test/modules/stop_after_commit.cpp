// A server process that loads this stops at its next commit, until it gets SIGCONT.  By then others
// see the transaction's rows, but have not been told to forget what they have cached of the
// catalogs.  Usually that moment lasts a few microseconds.

#include <csignal>
#include <utility>

extern "C" {
// clang-format off
#include "postgres.h"
#include "access/xact.h"
#include "fmgr.h"
#include "utils/resowner.h"
// clang-format on

PG_MODULE_MAGIC;

// The first release of resources comes after every library's callback for the commit.
PGDLLEXPORT void _PG_init() {
  static bool has_committed = false;
  RegisterXactCallback([](XactEvent event, void*) { has_committed = event == XACT_EVENT_COMMIT; },
                       nullptr);
  RegisterResourceReleaseCallback(
      [](ResourceReleasePhase, bool, bool, void*) {
        if (std::exchange(has_committed, false)) raise(SIGSTOP);
      },
      nullptr);
}
}
