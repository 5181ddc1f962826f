// Putting a restored database back to work.
//
// A restored database is paused: writes are recorded, and the worker leaves it alone.  The first
// run or set-up call ends the pause.
#pragma once

namespace late_arrival::update {

// Ends the pause, if there is one.  It first migrates the rows, if the dump was of an older
// version.  A dump may leave tables out, or combine tables from different moments, so each mart is
// compared in full with its query at its next run.
void resume();

}  // namespace late_arrival::update
