// Whether a run's tables are still the ones that its snapshot knows.
//
// TRUNCATE and DROP take no notice of snapshots: to one from before, the table looks empty.  Under
// READ COMMITTED a run locks its tables before it takes its snapshot, so that cannot happen.  But
// it locks only the partitions that it reads, and only when it reads them.  So it asks here
// afterwards.
#pragma once

#include <optional>
#include <vector>

#include "mart/plan.hpp"

namespace late_arrival::run {

class TableAges {
 public:
  // Make it before the snapshot is taken.
  explicit TableAges(const mart::MartPlan& plan);

  [[nodiscard]] bool has_partitions() const { return has_partitions_; }
  // A table or a partition that was emptied or altered after the snapshot, or a table that has lost
  // a partition.
  [[nodiscard]] std::optional<Oid> newer_than(const pg::HeldSnapshot& snapshot) const;
  // Above READ COMMITTED, fails if there is one.
  void require_as_old_as(const pg::HeldSnapshot& snapshot) const;
  void lock_partitions() const;

 private:
  // Each table, with its partitions.
  std::vector<std::pair<Oid, std::vector<Oid>>> families_;
  bool has_partitions_ = false;
};

}  // namespace late_arrival::run
