// The stored groups of a mart's aggregations.
//
// They reflect the last run's snapshot on every date that is not retired, even dates that the run
// held or left unpublished.  Only the holder of the mart's lock writes them.
//
// The groups of a day are sorted by place (see delta/group_keys.hpp), and packed a few dozen to a
// "bucket", which is a row of group_bucket.  A bucket has the groups after the previous bucket's
// last place, up to its own.  So one index lookup finds a group, and changing it rewrites about a
// kilobyte, however many groups its day has.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/date_set.hpp"
#include "core/ids.hpp"
#include "delta/group_keys.hpp"
#include "pg/index_scan.hpp"
#include "pg/session.hpp"

namespace late_arrival::delta {

// Says what the stored groups look like.  Nothing if no run has stored any yet.
std::optional<std::string> stored_layout(TableId mart, const pg::HeldSnapshot& snapshot);
// Forgets the mart's groups, and notes the layout of those to come, if there is one.
void start_afresh(TableId mart, const std::optional<std::string>& layout);
// Empties the tables in which version 0.1.0 kept its subtotals.
void forget_old_subtotals();

struct PackedGroup {
  std::uint32_t hash;
  std::string_view row;
};

struct Bucket {
  Place last_place;
  // Its row in group_bucket.  Nothing for a new bucket.
  std::optional<ItemPointerData> address = {};
  std::string_view bytes = {};

  [[nodiscard]] std::vector<PackedGroup> groups() const;
};

// The groups of one aggregation: those that are stored, and a run's changes to them.  The changes
// stay in memory or in a temporary file until write().
class GroupStore {
 public:
  GroupStore(TableId mart, int part, const pg::HeldSnapshot& snapshot);

  class Finder {
   public:
    explicit Finder(const GroupStore& store);
    // The stored bucket that the place belongs in, or an empty one.  It lasts until the next call.
    Bucket bucket_for(Place place);

   private:
    friend GroupStore;
    void for_each_on(const DateSet& dates, const std::function<void(const Bucket&)>& on_bucket);
    void start(Place first, Place last);
    [[nodiscard]] Bucket current() const;

    const GroupStore& store_;
    pg::IndexScan scan_;
    // How far past a place bucket_for() looks at first.
    Place reach_ = 0;
    // Holds a bucket that had to be detoasted.
    pg::ScratchContext scratch_;
  };

  // Builds the new contents of a bucket, and splits it if it grows too large.  The groups must be
  // added in order of hash.
  class Filler {
   public:
    Filler(GroupStore& store, const Bucket& replaced);
    void add(PackedGroup group);
    void finish();

   private:
    void cut(std::size_t size, Place last_place, bool is_last);

    GroupStore& store_;
    Bucket replaced_;
    std::string bytes_;
    std::uint32_t last_hash_ = 0;
    // Where to cut the bucket if it grows too large, and the hash before that point.
    std::optional<std::pair<std::size_t, std::uint32_t>> split_;
  };

  // The stored groups of those dates no longer count.
  void discard(const DateSet& dates) { discarded_ = dates; }
  void forget_changes();

  // The groups of those dates, with the changes.
  void for_each_group(const DateSet& dates, const std::function<void(std::string_view)>& on_row);
  // The groups at those places, with the changes.
  void for_each_group_at(const std::set<Place>& places,
                         const std::function<void(std::string_view)>& on_row);
  void write() const;

 private:
  TableId mart_;
  int part_;
  const pg::HeldSnapshot& snapshot_;
  DateSet discarded_;
  // New buckets, and the addresses of those that they replace.
  pg::NamedRows buckets_;
  std::vector<std::int64_t> replaced_;
};

}  // namespace late_arrival::delta
