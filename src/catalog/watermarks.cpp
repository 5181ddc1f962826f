#include "catalog/watermarks.hpp"

#include "catalog/store.hpp"
#include "pg/table_writer.hpp"

namespace late_arrival::catalog::watermarks {

std::optional<Position> find(TableId source, TableId consumer) {
  const pg::Result mark =
      store::run("SELECT watermark FROM watermark WHERE source_id = $1 AND consumer_id = $2",
                 source, consumer);
  if (mark.empty()) return std::nullopt;
  Position position{mark.scalar<std::int64_t>(), {}};
  for (const pg::Row& row :
       store::run("SELECT slice, business_date, arrival_date, kind, row_count, hash FROM seen "
                  "WHERE source_id = $1 AND consumer_id = $2",
                  source, consumer)) {
    const ChangeKind kind = change_kind_named(row.get<std::string>(3)).value_or(ChangeKind::touch);
    position.seen[{row.get<std::int64_t>(0), row.get<Day>(1), row.get<Day>(2), kind}] = {
        row.get<std::int64_t>(4), static_cast<std::uint64_t>(row.get<std::int64_t>(5))};
  }
  return position;
}

void save(TableId source, TableId consumer, const Position& position) {
  store::run(R"(
      WITH forgotten AS (DELETE FROM seen WHERE source_id = $1 AND consumer_id = $2)
      INSERT INTO watermark (source_id, consumer_id, watermark, scanned_at)
      VALUES ($1, $2, $3, clock_timestamp())
      ON CONFLICT (source_id, consumer_id) DO UPDATE SET watermark = $3)",
             source, consumer, pg::Instant{position.watermark});
  pg::TableWriter table{store::relation("seen"),
                        {"source_id", "consumer_id", "slice", "business_date", "arrival_date",
                         "kind", "row_count", "hash"}};
  for (const auto& [group, digest] : position.seen) {
    table.add(source, consumer, pg::Instant{group.slice}, group.date, group.arrival,
              name_of(group.kind), digest.rows, static_cast<std::int64_t>(digest.hash));
  }
}

bool start_full_scan(TableId source, TableId consumer, std::optional<std::int64_t> every) {
  return store::run(R"(
      UPDATE watermark SET scanned_at = clock_timestamp()
      WHERE source_id = $1 AND consumer_id = $2
        AND scanned_at + $3 * interval '1 microsecond' <= clock_timestamp())",
                    source, consumer, every)
             .processed() > 0;
}

void forget(TableId source) {
  store::run(R"(
      WITH forgotten AS (DELETE FROM seen WHERE source_id = $1)
      DELETE FROM watermark WHERE source_id = $1)",
             source);
}

void keep_only(TableId consumer, const std::vector<TableId>& sources) {
  store::run(R"(
      WITH forgotten AS (DELETE FROM seen WHERE consumer_id = $1 AND source_id <> ALL ($2))
      DELETE FROM watermark WHERE consumer_id = $1 AND source_id <> ALL ($2))",
             consumer, sources);
}

}  // namespace late_arrival::catalog::watermarks
