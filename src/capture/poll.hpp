// Capture without triggers: finding a source's changes by their modification times.
//
// Each mart has a watermark of its own, written under its own lock, so that runs never wait for
// each other.  A poll reads the rows from a little before the watermark.  It remembers a count and
// a hash of those that the next poll will read again, so that only a difference is news.
#pragma once

#include "catalog/sources.hpp"
#include "core/date_set.hpp"

namespace late_arrival::capture {

// Leaves marks for the mart, and counts the new rows.  Needs the mart's lock.
void poll(const catalog::Source& source, TableId mart);
// The dates that poll() would mark for changed rows.  Writes nothing.
DateSet peek(const catalog::Source& source, TableId mart);

// Forgets every watermark of the source.  If it is still polled, starts the statistics' one.
void restart_polling(const catalog::Source& source, bool count_existing);

}  // namespace late_arrival::capture
