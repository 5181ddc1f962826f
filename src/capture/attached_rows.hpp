// Copies of the rows that come with an attached partition, so that marts take them as a delta.
#pragma once

#include "capture/tally.hpp"
#include "pg/table.hpp"

namespace late_arrival::capture {

// For the command that attaches the partitions, and only for that: later on, the triggers have
// copied some of their rows already.
class AttachedRows {
 public:
  explicit AttachedRows(TableId source);

  // Marks the dates of the partition's rows.  Gives false if that is still to be done: no mart
  // wants copies, there would be too many, or the transaction may not see all the rows.
  bool mark(const pg::OpenTable& partition);

 private:
  Tally tally_;
};

}  // namespace late_arrival::capture
