// Copies of the rows that come with an attached partition, so that marts take them as a delta.
#pragma once

#include "capture/tally.hpp"
#include "pg/table.hpp"

namespace late_arrival::capture {

// Only the ATTACH command itself may use this.  Any later, the triggers may have copied some of the
// partition's rows already, and marts would apply those twice.
class AttachedRows {
 public:
  explicit AttachedRows(TableId source);

  // Writes marks with copies of the partition's rows.  Returns false if the caller must mark its
  // dates instead: no mart wants copies, there would be too many, or the transaction's snapshot may
  // not see all the rows.
  bool mark(const pg::OpenTable& partition);

 private:
  Tally tally_;
};

}  // namespace late_arrival::capture
