// Writes a run's differences to the mart's table, with one MERGE.  Nothing else may write the
// table: its trigger, guard_mart(), refuses every statement but this one.
#pragma once

#include "mart/comparison.hpp"

namespace late_arrival::run {

class Merge {
 public:
  explicit Merge(const mart::MartPlan& plan);

  void add(const mart::Change& change);
  void execute(pg::Instant refreshed_at);

 private:
  [[nodiscard]] std::string statement(const std::string& filter) const;

  const mart::MartPlan& plan_;
  pg::NamedRows rows_;
  DateSet dates_;
};

// Whether a run is writing the table right now, and so has not yet left its marks.
bool is_being_merged(Oid table);

}  // namespace late_arrival::run
