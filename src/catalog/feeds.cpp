#include "catalog/feeds.hpp"

#include "catalog/installation.hpp"
#include "catalog/loads.hpp"
#include "catalog/store.hpp"
#include "catalog/tables.hpp"

namespace late_arrival::catalog::feeds {
namespace {

pg::Result run_with(store::Literal sql, const std::string& name, TableId target,
                    const FeedConfig& config) {
  return store::run(sql, name, target, config.origin.schema, config.origin.name, config.modified_at,
                    config.voided, config.key, config.columns, config.overlap, config.time_zone,
                    config.every, config.sequence, config.is_partial, config.date_order);
}

Feed require_owned(const std::string& name, std::optional<Feed> feed) {
  if (!feed) {
    throw pg::Error{ERRCODE_UNDEFINED_OBJECT, fmt::format("feed \"{}\" does not exist", name)}.hint(
        "The view late_arrival.watermarks lists the feeds.");
  }

  if (!tables::is_own(feed->target)) {
    throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
                    fmt::format("must be owner of feed \"{}\"", name)}
        .hint("A feed belongs to the owner of its target.");
  }
  return *std::move(feed);
}

}  // namespace

std::optional<Feed> find(const std::string& name) {
  const pg::Result rows = store::run(R"(
      SELECT target_id, origin_schema, origin_name, modified_at, voided, key, columns, overlap,
             time_zone, every, declared_schema, declared_name, watermark, untimed_rows, sequence,
             is_partial, date_order
      FROM feed WHERE feed = $1)",
                                     name);
  if (rows.empty()) return std::nullopt;
  const pg::Row row = rows.front();
  using Names = std::vector<std::string>;
  return Feed{name,
              row.get<TableId>(0),
              {{row.get<std::string>(1), row.get<std::string>(2)},
               row.get<std::string>(3),
               row.optional<std::string>(4),
               row.get<Names>(5),
               row.get<Names>(6),
               row.get<Interval>(7),
               row.get<std::string>(8),
               row.optional<Interval>(9),
               row.optional<std::string>(14),
               row.get<bool>(15),
               row.optional<std::string>(16)},
              {row.get<std::string>(10), row.get<std::string>(11)},
              row.optional<pg::Instant>(12),
              row.get<std::int64_t>(13)};
}

std::optional<Feed> lock(const std::string& name) {
  if (store::run("SELECT FROM feed WHERE feed = $1 FOR UPDATE", name).empty()) return std::nullopt;
  return find(name);
}

bool try_lock(const std::string& name) {
  return !store::run("SELECT FROM feed WHERE feed = $1 FOR UPDATE SKIP LOCKED", name).empty();
}

// Ownership is checked twice: before locking, so that other roles cannot block the feed, and
// afterwards, because the feed may have changed while we waited.
Feed lock_owned(const std::string& name) {
  require_owned(name, find(name));
  return require_owned(name, lock(name));
}

bool is_declared_as(const std::string& name, TableId target, const FeedConfig& config) {
  return !run_with(R"(
      SELECT FROM feed
      WHERE feed = $1
        AND (target_id, origin_schema, origin_name, declared_schema, declared_name, modified_at,
             voided, key, columns, overlap, time_zone, every, sequence, is_partial, date_order)
            IS NOT DISTINCT FROM
            ($2, $3, $4, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14))",
                   name, target, config)
              .empty();
}

bool add(const std::string& name, TableId target, const FeedConfig& config) {
  return run_with(R"(
      INSERT INTO feed (feed, target_id, origin_schema, origin_name, declared_schema, declared_name,
                        modified_at, voided, key, columns, overlap, time_zone, every, sequence,
                        is_partial, date_order)
      VALUES ($1, $2, $3, $4, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
      ON CONFLICT DO NOTHING)",
                  name, target, config)
             .processed() > 0;
}

void reconfigure(const std::string& name, TableId target, const FeedConfig& config) {
  run_with(R"(
      UPDATE feed
      SET (target_id, origin_schema, origin_name, declared_schema, declared_name, modified_at,
           voided, key, columns, overlap, time_zone, every, sequence, is_partial, date_order,
           failures, retry_at, last_error)
          = ($2, $3, $4, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, 0, NULL, NULL)
      WHERE feed = $1)",
           name, target, config);
}

void set_watermark(const std::string& name, std::optional<pg::Instant> watermark) {
  store::run("UPDATE feed SET watermark = $2 WHERE feed = $1", name, watermark);
}

void remove(const Feed& feed) {
  store::run("DELETE FROM feed WHERE feed = $1", feed.name);
  forget_unused_versions(feed.target);
}

std::optional<Feed> with_other_key(const std::string& name, TableId target,
                                   const std::vector<std::string>& key) {
  const pg::Result other = store::run(
      "SELECT feed FROM feed WHERE target_id = $1 AND feed <> $2 AND key <> $3 ORDER BY feed",
      target, name, key);
  return other.empty() ? std::nullopt : find(other.scalar<std::string>());
}

void return_to_declared_origin(const std::string& name) {
  store::run(R"(
      UPDATE feed SET origin_schema = declared_schema, origin_name = declared_name WHERE feed = $1)",
             name);
}

void record_pull(const std::string& name, std::optional<pg::Instant> watermark,
                 const std::string& run_by, std::int64_t rows_loaded, std::int64_t untimed_rows) {
  store::run(R"(
      UPDATE feed
      SET watermark = $2, last_run_at = clock_timestamp(), last_run_by = $3, records_loaded = $4,
          untimed_rows = $5, failures = 0, retry_at = NULL, last_error = NULL
      WHERE feed = $1)",
             name, watermark, run_by, rows_loaded, untimed_rows);
}

void count_failure(const std::string& name, const std::string& error, pg::Instant retry_at) {
  store::run(
      "UPDATE feed SET failures = failures + 1, last_error = $2, retry_at = $3 WHERE feed = $1",
      name, error, retry_at);
}

void forget_unused_versions(TableId target) {
  if (store::run("SELECT FROM feed WHERE target_id = $1", target).empty())
    loads::forget_versions(target);
}

void forget_loads(TableId target) {
  store::run("UPDATE feed SET watermark = NULL WHERE target_id = $1", target);
  loads::forget(target);
}

void follow_rename(const pg::TableName& from, const pg::TableName& to) {
  store::run(
      "UPDATE feed SET origin_schema = $3, origin_name = $4 "
      "WHERE origin_schema = $1 AND origin_name = $2",
      from.schema, from.name, to.schema, to.name);
}

void follow_schema_rename(const std::string& from, const std::string& to) {
  store::run("UPDATE feed SET origin_schema = $2 WHERE origin_schema = $1", from, to);
}

void follow_column(Oid table, const std::string& from, const std::string& to) {
  const pg::TableName name = pg::name_of(table);
  store::run(R"(
      UPDATE feed
      SET modified_at = CASE modified_at WHEN $3 THEN $4 ELSE modified_at END,
          voided = CASE voided WHEN $3 THEN $4 ELSE voided END
      WHERE origin_schema = $1 AND origin_name = $2 AND $3 IN (modified_at, voided))",
             name.schema, name.name, from, to);
  const std::optional<TableId> id = tables::id_of(table);
  if (id) {
    store::run(
        "UPDATE feed SET key = array_replace(key, $2, $3), columns = array_replace(columns, $2, "
        "$3) "
        "WHERE target_id = $1",
        *id, from, to);
  }

  if (!installation::is_current()) return;
  store::run(R"(
      UPDATE feed SET sequence = $4
      WHERE origin_schema = $1 AND origin_name = $2 AND sequence = $3)",
             name.schema, name.name, from, to);
  if (id) loads::follow_column(*id, from, to);
}

}  // namespace late_arrival::catalog::feeds
