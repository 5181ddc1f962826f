// The feed module loads a table (the "target") from another relation (the "origin"), and writes
// only the rows that differ.  A feed reads the rows that the origin has modified lately, and each
// such read is a "pull".  A snapshot is a full export, which is compared with the whole target.
//
// Say that a feed's watermark, the latest modification time that it has loaded, is 10:00, and its
// overlap is 5 minutes.  A pull reads the origin's rows that were modified since 09:55.  It finds
// order 1 from 09:58, order 2 from 10:03 and a voided order 3 from 10:04.  Order 1 was loaded by
// the last pull and equals the target's row, so it is skipped.  Order 2 is inserted or updated,
// order 3 is deleted, and the watermark becomes 10:04.  These are ordinary writes, so if the target
// is tracked its triggers capture them.
//
//   setup.cpp       create_feed(), set_watermark() and drop_feed()
//   snapshot.cpp    apply_snapshot()
//   origin, target  check the two relations and their columns
//   mapping         pairs the origin's columns with the target's
//   recent_changes  reads and sorts the origin's rows since the watermark
//   origin_clock    interprets modification times; sequence orders changes that have the same time
//   key_merge       decides what the changes of one key do to its row
//   difference      collects and writes the inserts, updates and deletes
//   change_times    tells capture when each update or delete was made at the origin
//   text_dates      warns about dates such as 03/04/2024, which can be read in two ways
//   bad_values      finds the row and the column of a value that could not be converted
//
// This file does one pull.
#pragma once

#include "catalog/feeds.hpp"

namespace late_arrival::feed {

struct Pulled {
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  std::int64_t unchanged = 0;
  std::optional<pg::Instant> watermark;
};

// Runs as the target's owner.  The caller must have locked the feed.
Pulled pull(const catalog::Feed& feed, const std::string& run_by);

}  // namespace late_arrival::feed
