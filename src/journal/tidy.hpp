// Keeps the journal and the late rows bounded.
//
// Marks that every consumer has acknowledged become statistics.  When consumers fall far behind,
// the many small marks of a date are condensed into one, which has all of their copies.  Copies
// past late_arrival.max_copy_size are dropped, and the dates of their marks will be rebuilt.
//
// Tidying waits for nobody: it passes over a source that someone else is tidying or subscribing to.
#pragma once

#include "core/ids.hpp"

namespace late_arrival::journal {

// Does nothing above READ COMMITTED.  The transaction's snapshot would go on seeing marks that
// others have deleted, beside our update of the statistics, and so count their rows twice.
void tidy(TableId source);

// When this transaction ends, starts a short-lived process that tidies the database.  That needs
// no preloading, and spares the writer the time and the locks.
void request_tidying();
void watch_for_tidying_requests();

}  // namespace late_arrival::journal
