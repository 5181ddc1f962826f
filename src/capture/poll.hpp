// Capture without triggers: finding a source's changes by their modification times.
//
// Each mart has a watermark of its own, written under the mart's lock, so that runs of different
// marts never wait for each other.  With a watermark of 12:00 and an overlap of five minutes, a
// poll reads the rows stamped from about 11:55 on, to catch transactions that committed late.
// Successive polls therefore read some rows twice.  Each stores a count and a hash of the rows that
// the next will read again, and the next marks a date only if those differ.
#pragma once

#include "catalog/sources.hpp"
#include "core/date_set.hpp"

namespace late_arrival::capture {

// Leaves marks for the mart, and counts the new rows.  Needs the mart's lock.
void poll(const catalog::Source& source, TableId mart);
// The dates that poll() would mark for changed rows.  Writes nothing.
DateSet peek(const catalog::Source& source, TableId mart);

// Forgets every watermark of the source.  If the source is still polled, it sets a new watermark
// for the arrival statistics, and with `count_existing` counts the rows that are there.
void restart_polling(const catalog::Source& source, bool count_existing);

}  // namespace late_arrival::capture
