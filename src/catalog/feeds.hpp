// The configuration and progress of feeds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/table.hpp"

namespace late_arrival::catalog {

struct FeedConfig {
  pg::TableName origin;
  // Columns of the origin.
  std::string modified_at;
  std::optional<std::string> voided;
  // Columns of the target.
  std::vector<std::string> key;
  std::vector<std::string> columns;
  Interval overlap{};
  std::string time_zone;
  std::optional<Interval> every;
  // A column of the origin.
  std::optional<std::string> sequence;
  // Whether a NULL in a change leaves the target's value.
  bool is_partial = false;
  std::optional<std::string> date_order;
};

struct Feed {
  std::string name;
  TableId target{};
  FeedConfig config;
  // The origin's name at create_feed(). config.origin follows renames, and this does not.
  pg::TableName declared_origin;
  std::optional<pg::Instant> watermark;
  // How many rows had no modification time at the last pull.
  std::int64_t untimed_rows = 0;
};

namespace feeds {

std::optional<Feed> find(const std::string& name);
// Keeps other pulls and changes of the feed out until the transaction ends.
std::optional<Feed> lock(const std::string& name);
// The same without waiting.  Gives false if someone else has the lock.
bool try_lock(const std::string& name);
// Like lock(), but fails unless the feed exists and the current role owns its target, or owned it
// when it was dropped.
Feed lock_owned(const std::string& name);

bool is_declared_as(const std::string& name, TableId target, const FeedConfig& config);
// Gives false, and adds nothing, if a feed already has that name.
bool add(const std::string& name, TableId target, const FeedConfig& config);
void reconfigure(const std::string& name, TableId target, const FeedConfig& config);
void set_watermark(const std::string& name, std::optional<pg::Instant> watermark);
void remove(const Feed& feed);

// Finds another feed that loads the same target by a different key.
std::optional<Feed> with_other_key(const std::string& name, TableId target,
                                   const std::vector<std::string>& key);
// Points the feed back at its declared origin.  That is for when the origin was renamed and then
// dropped, and a new table has taken the original name.
void return_to_declared_origin(const std::string& name);

void record_pull(const std::string& name, std::optional<pg::Instant> watermark,
                 const std::string& run_by, std::int64_t rows_loaded, std::int64_t untimed_rows);
void count_failure(const std::string& name, const std::string& error, pg::Instant retry_at);

// Forgets the versions of the target's keys if no feed loads it any more.
void forget_unused_versions(TableId target);
// Makes the target's feeds start from the beginning, after a new table has replaced the target.
void forget_loads(TableId target);

void follow_rename(const pg::TableName& from, const pg::TableName& to);
void follow_schema_rename(const std::string& from, const std::string& to);
void follow_column(Oid table, const std::string& from, const std::string& to);

}  // namespace feeds
}  // namespace late_arrival::catalog
