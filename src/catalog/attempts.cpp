#include "catalog/attempts.hpp"

#include "catalog/store.hpp"

extern "C" {
#include "utils/guc.h"
}

namespace late_arrival::catalog::attempts {

void begin(const Job& job) {
  store::run(R"(
      INSERT INTO attempt (table_id, feed, began_at) VALUES ($1, $2, clock_timestamp())
      ON CONFLICT (table_id, feed) DO UPDATE SET began_at = excluded.began_at)",
             job.table, job.feed);
  pg::call([] {
    set_config_option("synchronous_commit", "local", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
                      true, 0, false);
  });
}

void end(const Job& job) {
  store::run(R"(
      UPDATE attempt SET began_at = NULL WHERE table_id = $1 AND feed = $2 AND began_at IS NOT NULL)",
             job.table, job.feed);
}

std::optional<pg::Instant> unfinished(const Job& job) {
  const pg::Result rows = store::run(
      "SELECT began_at FROM attempt WHERE table_id = $1 AND feed = $2", job.table, job.feed);
  return rows.empty() ? std::nullopt : rows.front().optional<pg::Instant>(0);
}

}  // namespace late_arrival::catalog::attempts
