// Putting a restored database back to work.
//
// A restored database is paused: writes are recorded, and the worker leaves it alone.  The first
// run or set-up call ends the pause.
#pragma once

namespace late_arrival::update {

// Ends the pause, if there is one, after migrating the rows of an older version's dump.  A dump
// need not hold every table, nor all of one moment, so each mart is checked in full at its next
// run.
void resume();

}  // namespace late_arrival::update
