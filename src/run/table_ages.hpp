// Whether a run's tables are still the ones that its snapshot knows.
//
// TRUNCATE and DROP are not MVCC-safe: to an older snapshot, the table looks empty.  Under READ
// COMMITTED a run locks its tables before it takes its snapshot, which rules that out.  But it
// locks a partition only when it reads it, and at higher isolation levels the snapshot is older
// than any lock.  So the run checks afterwards.
#pragma once

#include <optional>
#include <vector>

#include "mart/plan.hpp"

namespace late_arrival::run {

class TableAges {
 public:
  // Construct it before the snapshot is taken.
  explicit TableAges(const mart::MartPlan& plan);

  [[nodiscard]] bool has_partitions() const { return has_partitions_; }
  // A table or a partition that was emptied or altered after the snapshot, or a table that has lost
  // a partition.
  [[nodiscard]] std::optional<Oid> newer_than(const pg::HeldSnapshot& snapshot) const;
  // Above READ COMMITTED, raises a serialization failure if newer_than() finds a table.
  void require_as_old_as(const pg::HeldSnapshot& snapshot) const;
  void lock_partitions() const;

 private:
  // Each table, with its partitions.
  std::vector<std::pair<Oid, std::vector<Oid>>> families_;
  bool has_partitions_ = false;
};

}  // namespace late_arrival::run
