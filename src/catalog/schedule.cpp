#include "catalog/schedule.hpp"

#include <algorithm>

#include "catalog/settings.hpp"
#include "catalog/store.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::catalog::schedule {
namespace {

// Both statements give the items whose table has an id from $1 to $2.
constexpr store::Literal kScheduledMarts = R"(
    SELECT m.mart_id, 0::bigint, t.table_name, t.table_oid, t.owner_oid, m.every,
           EXISTS (SELECT FROM subscription s JOIN source USING (source_id)
                   WHERE s.consumer_id = m.mart_id AND overlap IS NOT NULL OFFSET 0),
           (SELECT timeout FROM mart_timeout l WHERE l.mart_id = m.mart_id),
           c.last_run_at, c.failures, coalesce(c.retry_at, c.last_run_at + m.every)
    FROM mart m,
    LATERAL (SELECT * FROM consumer WHERE consumer_id = m.mart_id OFFSET 0) c,
    LATERAL (SELECT * FROM located_table WHERE table_id = m.mart_id OFFSET 0) t
    WHERE m.mart_id BETWEEN $1 AND $2 ORDER BY 1)";
// A feed is due again as soon as a pull ends, so pulls are kept at least a second apart.
constexpr store::Literal kScheduledFeeds = R"(
    SELECT f.target_id, hashtextextended(f.feed, 0), f.feed, t.table_oid, t.owner_oid, f.every,
           true, NULL::interval, f.last_run_at, f.failures,
           coalesce(f.retry_at, f.last_run_at + greatest(f.every, interval '1 second'))
    FROM feed f, LATERAL (SELECT * FROM located_table WHERE table_id = f.target_id OFFSET 0) t
    WHERE f.target_id BETWEEN $1 AND $2 ORDER BY 3)";

std::vector<Item> read_items(Job::Kind kind, TableId first, TableId last) {
  std::vector<Item> items;
  for (const pg::Row& row :
       store::run(kind == Job::Kind::run ? kScheduledMarts : kScheduledFeeds, first, last)) {
    const auto length = [&](std::size_t column) {
      const auto interval = row.optional<Interval>(column);
      return interval ? pg::length_of(*interval) : std::nullopt;
    };
    items.push_back({{kind, row.get<TableId>(0), row.get<std::int64_t>(1)},
                     row.get<std::string>(2),
                     row.optional<Oid>(3).value_or(InvalidOid),
                     row.optional<Oid>(4).value_or(InvalidOid),
                     length(5),
                     row.get<bool>(6),
                     length(7).value_or(settings::run_timeout_milliseconds * kMillisecond),
                     row.optional<pg::Instant>(8),
                     row.get<std::int32_t>(9),
                     length(5) ? row.optional<Moment>(10).value_or(kLongAgo) : kNever});
  }
  return items;
}

}  // namespace

std::vector<Item> all() {
  constexpr TableId kLast{PG_INT32_MAX};
  std::vector<Item> items = read_items(Job::Kind::run, TableId{}, kLast);
  std::ranges::move(read_items(Job::Kind::pull, TableId{}, kLast), std::back_inserter(items));
  return items;
}

std::optional<Item> find(const Job& job) {
  const std::vector<Item> items = read_items(job.kind, job.table, job.table);
  const auto item = std::ranges::find(items, job, &Item::job);
  return item != items.end() ? std::optional{*item} : std::nullopt;
}

bool set_timeout(TableId mart, const std::optional<Interval>& timeout) {
  const pg::Result changed = !timeout
                                 ? store::run("DELETE FROM mart_timeout WHERE mart_id = $1", mart)
                                 : store::run(R"(
      INSERT INTO mart_timeout (mart_id, timeout) SELECT $1, $2
      WHERE NOT EXISTS (SELECT FROM mart_timeout WHERE mart_id = $1 AND timeout = $2)
      ON CONFLICT (mart_id) DO UPDATE SET timeout = $2)",
                                              mart, timeout);
  return changed.processed() > 0;
}

}  // namespace late_arrival::catalog::schedule
