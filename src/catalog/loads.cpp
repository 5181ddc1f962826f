#include "catalog/loads.hpp"

#include "catalog/store.hpp"

namespace late_arrival::catalog::loads {

void take_turn(TableId target) {
  store::run_at(pg::HeldSnapshot::of_transaction(), R"(
      INSERT INTO load_target (target_id) VALUES ($1) ON CONFLICT (target_id) DO UPDATE SET target_id = $1)",
                target);
}

// A time far in the future was a mistake, and must not shut out every later snapshot.
bool record_snapshot(TableId target, pg::Instant taken_at) {
  return store::run(R"(
      UPDATE load_target SET snapshot_taken_at = $2
      WHERE target_id = $1
        AND (snapshot_taken_at IS NULL OR snapshot_taken_at <= $2
             OR $2 <= clock_timestamp() AND snapshot_taken_at > clock_timestamp() + interval '1 day'))",
                    target, taken_at)
             .processed() > 0;
}

std::string last_snapshot_time(TableId target) {
  return store::run("SELECT snapshot_taken_at::text FROM load_target WHERE target_id = $1", target)
      .scalar<std::string>();
}

std::vector<std::int64_t> exchange_versions(TableId target, const pg::NamedRows& versions,
                                            pg::Instant credible_until) {
  if (versions.size() == 0) return {};
  // The plan is not kept, since the best one depends on the size of the batch.
  const char* sql = R"(
      WITH judged AS (
        SELECT v.*, k.version AS held,
               v.version < k.version AND (k.version <= $2 OR v.version > $2) AS is_stale
        FROM versions v LEFT JOIN row_version k ON k.target_id = $1 AND k.key = v.key
      ), remembered AS (
        INSERT INTO row_version (target_id, key, version)
        SELECT $1, key, version FROM judged
        WHERE is_stale IS NOT TRUE AND coalesce(version <> held, is_kept)
        ON CONFLICT (target_id, key) DO UPDATE SET version = excluded.version
      )
      SELECT position FROM judged WHERE is_stale ORDER BY position)";
  return store::execute({sql, pg::HeldSnapshot::latest().get(), false, {&versions}},
                        std::array{pg::to_value(target), pg::to_value(credible_until)})
      .column<std::int64_t>();
}

void forget_versions(TableId target) {
  store::run("DELETE FROM row_version WHERE target_id = $1", target);
}

void forget(TableId target) {
  store::run("DELETE FROM load_target WHERE target_id = $1", target);
  forget_versions(target);
}

}  // namespace late_arrival::catalog::loads
