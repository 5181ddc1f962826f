#include "catalog/consumers.hpp"

#include <algorithm>

#include "catalog/store.hpp"

extern "C" {
#include "utils/multirangetypes.h"
}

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

TypeCacheEntry* id_range_type() {
  return pg::call(lookup_type_cache, INT8RANGEOID, TYPECACHE_RANGE_INFO);
}

pg::Value as_multirange(std::vector<MarkId> marks) {
  std::ranges::sort(marks);
  TypeCacheEntry* type = id_range_type();
  std::vector<RangeType*> ranges;
  for (auto mark = marks.begin(); mark != marks.end();) {
    const auto start = static_cast<std::int64_t>(*mark);
    std::int64_t end = start;
    for (; mark != marks.end() && *mark <= MarkId{end}; ++mark)
      end = static_cast<std::int64_t>(*mark) + 1;
    RangeBound lower{Int64GetDatum(start), false, true, true};
    RangeBound upper{Int64GetDatum(end), false, false, false};
#if PG_VERSION_NUM >= 160000
    ranges.push_back(pg::call(range_serialize, type, &lower, &upper, false, nullptr));
#else
    ranges.push_back(pg::call(range_serialize, type, &lower, &upper, false));
#endif
  }
  const MultirangeType* all = pg::call(make_multirange, INT8MULTIRANGEOID, type,
                                       static_cast<int32>(ranges.size()), ranges.data());
  return {INT8MULTIRANGEOID, PointerGetDatum(all), false};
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

bool Position::has_acknowledged(MarkId mark) const {
  const auto after = std::ranges::upper_bound(range_starts, mark);
  return after != range_starts.begin() && mark < range_ends[after - range_starts.begin() - 1];
}

Position position_of(TableId consumer, const pg::HeldSnapshot& snapshot) {
  pg::IndexScan row =
      store::scan("consumer", "consumer_pkey",
                  std::array{"consumer_id", "acknowledged", "last_run_at"}, snapshot);
  if (!row.find({{0, BTEqualStrategyNumber, pg::to_value(consumer)}})) return {consumer};

  Position position{consumer, row.get<std::optional<pg::Instant>>(2)};
  TypeCacheEntry* type = id_range_type();
  const Datum stored = row.get<pg::Value>(1).datum;
  const MultirangeType* ranges = pg::call([&] { return DatumGetMultirangeTypeP(stored); });
  for (uint32 i = 0; i < ranges->rangeCount; ++i) {
    RangeBound start;
    RangeBound end;
    multirange_get_bounds(type, ranges, i, &start, &end);
    position.range_starts.push_back(MarkId{start.infinite ? 0 : DatumGetInt64(start.val)});
    position.range_ends.push_back(MarkId{end.infinite ? PG_INT64_MAX : DatumGetInt64(end.val)});
  }
  return position;
}

std::vector<Position> positions_on(TableId table, const pg::HeldSnapshot& snapshot) {
  std::vector<Position> positions;
  for (const pg::Row& row : store::run_at(snapshot, R"(
      SELECT consumer_id FROM consumer
      WHERE consumer_id = ANY (ARRAY(SELECT consumer_id FROM subscription WHERE source_id = $1) || $1)
      ORDER BY 1)",
                                          table)) {
    positions.push_back(position_of(row.get<TableId>(0), snapshot));
  }
  return positions;
}

std::vector<TableId> subscriptions_of(TableId consumer, const pg::HeldSnapshot& snapshot) {
  std::vector<TableId> tables;
  pg::IndexScan row = store::scan("subscription", "subscription_pkey",
                                  std::array{"consumer_id", "source_id"}, snapshot);
  for (row.start({{0, BTEqualStrategyNumber, pg::to_value(consumer)}}); row.next();)
    tables.push_back(row.get<TableId>(1));
  return tables;
}

pg::Instant acknowledge(TableId consumer, const std::vector<MarkId>& marks,
                        const pg::HeldSnapshot& snapshot) {
  const pg::Result stamped = store::run_at(snapshot, R"(
      UPDATE consumer
      SET acknowledged = $2,
          last_run_at = greatest(clock_timestamp(), last_run_at + interval '1 microsecond'),
          failures = 0, retry_at = NULL, last_error = NULL
      WHERE consumer_id = $1
      RETURNING last_run_at)",
                                           consumer, as_multirange(marks));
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

void count_failure(TableId mart, const std::string& error, pg::Instant retry_at) {
  store::run(R"(
      UPDATE consumer SET failures = failures + 1, last_error = $2, retry_at = $3
      WHERE consumer_id = $1)",
             mart, error, retry_at);
}

void clear_failures(TableId mart) {
  store::run(
      "UPDATE consumer SET failures = 0, retry_at = NULL, last_error = NULL "
      "WHERE consumer_id = $1 AND failures > 0",
      mart);
}

bool is_failing(TableId mart) {
  return !store::run_at(pg::HeldSnapshot::of_statement(),
                        "SELECT FROM consumer WHERE consumer_id = $1 AND failures > 0", mart)
              .empty();
}

}  // namespace late_arrival::catalog::consumers
