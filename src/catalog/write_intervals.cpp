#include "catalog/write_intervals.hpp"

#include "catalog/set_up_cache.hpp"
#include "catalog/store.hpp"

namespace late_arrival::catalog::write_intervals {

std::optional<Interval> of_source(TableId source) {
  const pg::Result rows =
      store::read_set_up("SELECT expect_every FROM write_interval WHERE source_id = $1", source);
  return rows.empty() ? std::nullopt : std::optional{rows.scalar<Interval>()};
}

std::vector<TableId> sources() {
  return store::read_set_up(R"(
      SELECT source_id FROM write_interval JOIN source USING (source_id)
      WHERE business_date IS NOT NULL ORDER BY 1)")
      .column<TableId>();
}

bool save(TableId source, const std::optional<Interval>& interval) {
  const pg::Result changed =
      !interval ? store::run("DELETE FROM write_interval WHERE source_id = $1", source)
                : store::run(R"(
      INSERT INTO write_interval (source_id, expect_every) SELECT $1, $2
      WHERE NOT EXISTS (SELECT FROM write_interval WHERE source_id = $1 AND expect_every = $2)
      ON CONFLICT (source_id) DO UPDATE SET expect_every = $2)",
                             source, interval);
  return changed.processed() > 0;
}

}  // namespace late_arrival::catalog::write_intervals
