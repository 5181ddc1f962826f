// The feeds that a worker pulls, and when each is due.
#pragma once

#include <map>
#include <string>

#include "pg/postgres.hpp"

namespace late_arrival::worker {

class FeedSchedule {
 public:
  // Needs a transaction.
  void load();

  [[nodiscard]] TimestampTz next_due() const;

  struct Round {
    bool pulled_any = false;
    // A failure could not be recorded, so the extension may be gone.
    bool doubts_schedule = false;
  };
  // Pulls each feed whose time has come, in a transaction of its own.
  Round pull_due();

 private:
  std::map<std::string, TimestampTz> due_;
};

}  // namespace late_arrival::worker
