// Keeps the journal and the late rows bounded.
//
// Marks that every consumer has acknowledged become statistics.  When consumers fall far behind,
// what each is owed is rewritten as one mark for each date, addressed to it alone.  Tidying waits
// for nobody: it passes over a source that someone else is tidying or subscribing to.
#pragma once

#include "core/ids.hpp"

namespace late_arrival::journal {

// Does nothing above READ COMMITTED, where the caller's snapshot would see counts twice.
void tidy(TableId source);
// When this transaction ends, starts a short-lived process that tidies the database.  That needs
// no preloading, and spares the writer the time and the locks.
void request_tidying();
void watch_for_tidying_requests();

}  // namespace late_arrival::journal
