// Raises a "stale" alert for each mart that has fallen behind, and says what the mart is waiting
// for.
//
// A mart with every => '1 minute' is stale when its oldest pending change is older than two minutes
// plus late_arrival.stale_after.  The scheduler does this check itself instead of making it a job,
// because the cause may well be that all of its workers are stuck.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/schedule.hpp"
#include "core/job_queue.hpp"

namespace late_arrival::worker {

class Lookout {
 public:
  explicit Lookout(const JobQueue& queue) : queue_{queue} {}

  // Needs a transaction.  Raises the alerts, once for each time that a mart falls behind.
  void look(const std::vector<catalog::schedule::Item>& items,
            const std::map<TableId, pg::Instant>& oldest_pending);
  // When a mart next turns stale, unless it has run by then.
  [[nodiscard]] Moment next_look() const;

 private:
  struct Mart {
    catalog::schedule::Item item;
    // When its oldest pending change was written, not counting those that wait in marts under it.
    std::optional<Moment> oldest;
  };

  // Since when a change has been waiting, and for what.
  struct Delay {
    Moment since;
    std::string reason;
  };

  [[nodiscard]] std::optional<Delay> own_delay(const Mart& mart) const;
  [[nodiscard]] bool is_overdue(const Mart& mart, Moment since) const;

  const JobQueue& queue_;
  std::map<TableId, Mart> marts_;
  Moment looked_at_ = kLongAgo;
  int stale_after_at_look_ = 0;
};

}  // namespace late_arrival::worker
