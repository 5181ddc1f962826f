#include "catalog/consumers.hpp"

#include "catalog/store.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::catalog::consumers {
namespace {

pg::Instant stamp_in(const pg::Result& stamped) {
  if (stamped.empty()) {
    throw pg::Error{ERRCODE_T_R_SERIALIZATION_FAILURE,
                    "could not serialize access due to a concurrent set-up call"}
        .hint("Retry the transaction.");
  }
  return stamped.scalar<pg::Instant>();
}

}  // namespace

void add(TableId consumer) {
  store::run(
      "INSERT INTO consumer (consumer_id) SELECT $1 "
      "WHERE NOT EXISTS (SELECT FROM consumer WHERE consumer_id = $1)",
      consumer);
}

void remove(TableId consumer) {
  store::run("DELETE FROM consumer WHERE consumer_id = $1", consumer);
}

pg::Instant acknowledge(TableId consumer, const std::vector<MarkId>& marks,
                        const pg::HeldSnapshot& snapshot) {
  const pg::Result stamped = store::run_at(snapshot, R"(
      UPDATE consumer
      SET acknowledged = (SELECT coalesce(range_agg(int8range(id, id + 1)), '{}') FROM unnest($2) id),
          last_run_at = greatest(clock_timestamp(), last_run_at + interval '1 microsecond'),
          failures = 0, retry_at = NULL, last_error = NULL
      WHERE consumer_id = $1
      RETURNING last_run_at)",
                                           consumer, marks);
  return stamp_in(stamped);
}

pg::Instant stamp(TableId consumer, const pg::HeldSnapshot& snapshot) {
  return stamp_in(store::run_at(snapshot, R"(
      UPDATE consumer SET last_run_at = greatest(clock_timestamp(), last_run_at + interval '1 microsecond')
      WHERE consumer_id = $1 RETURNING last_run_at)",
                                consumer));
}

bool has_run_since(TableId consumer, const pg::HeldSnapshot& snapshot) {
  constexpr store::Literal kLastRun = "SELECT last_run_at FROM consumer WHERE consumer_id = $1";
  using Time = std::optional<pg::Instant>;
  return store::run_at(snapshot, kLastRun, consumer).column<Time>() !=
         store::run(kLastRun, consumer).column<Time>();
}

bool has_run_beside_transaction(TableId consumer) {
  return !store::run(R"(
      SELECT FROM consumer
      WHERE consumer_id = $1 AND last_run_at > now() AND NOT is_own_transaction(xmin))",
                     consumer)
              .empty();
}

std::optional<TimestampTz> earliest_run_of(TableId mart) {
  const pg::Result rows = store::run(R"(
      SELECT coalesce(retry_at, last_run_at + every, '-infinity')
      FROM mart, consumer WHERE mart_id = $1 AND consumer_id = $1 AND every IS NOT NULL)",
                                     mart);
  if (rows.empty()) return std::nullopt;
  return rows.scalar<std::int64_t>();
}

std::optional<std::int64_t> polling_interval_of(TableId mart) {
  const pg::Result rows = store::run(R"(
      SELECT greatest(every, '1 second') FROM mart
      WHERE mart_id = $1 AND EXISTS (SELECT FROM subscription JOIN source USING (source_id)
                                     WHERE consumer_id = $1 AND overlap IS NOT NULL))",
                                     mart);
  return rows.empty() ? std::nullopt : pg::length_of(rows.scalar<Interval>());
}

std::optional<Retry> count_failure(TableId mart, const std::string& error) {
  const pg::Result retry = store::run(R"(
      UPDATE consumer
      SET failures = failures + 1, last_error = $2,
          retry_at = clock_timestamp() + greatest(every, interval '1 second' * 2 ^ least(failures, 12))
      FROM mart WHERE consumer_id = $1 AND mart_id = $1
      RETURNING retry_at, failures)",
                                      mart, error);
  if (retry.empty()) return std::nullopt;
  return Retry{retry.scalar<std::int64_t>(), retry.front().get<std::int32_t>(1)};
}

void clear_failures(TableId mart) {
  store::run(
      "UPDATE consumer SET failures = 0, retry_at = NULL, last_error = NULL "
      "WHERE consumer_id = $1 AND failures > 0",
      mart);
}

bool is_failing(TableId mart) {
  return !store::run("SELECT FROM consumer WHERE consumer_id = $1 AND failures > 0", mart).empty();
}

}  // namespace late_arrival::catalog::consumers
