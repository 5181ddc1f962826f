// The configuration and progress of feeds, and what is remembered about the tables they load.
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
};

struct Feed {
  std::string name;
  TableId target{};
  FeedConfig config;
  pg::TableName declared_origin;
  std::optional<pg::Instant> watermark;
  std::int64_t untimed_rows = 0;
};

namespace feeds {

std::optional<Feed> find(const std::string& name);
// Keeps other pulls and changes of the feed out until the transaction ends.
std::optional<Feed> lock(const std::string& name);
// Fails unless the feed exists and the current role owns its target, or did until it was dropped.
Feed lock_owned(const std::string& name);

bool is_declared_as(const std::string& name, TableId target, const FeedConfig& config);
// Gives false if there is a feed of that name.
bool add(const std::string& name, TableId target, const FeedConfig& config);
void reconfigure(const std::string& name, TableId target, const FeedConfig& config);
void set_watermark(const std::string& name, std::optional<pg::Instant> watermark);
void remove(const Feed& feed);

// For when the target's keys come to mean something else, or no feed loads it any more.
void forget_versions(TableId target);
void forget_unused_versions(TableId target);
// For when another table has taken the target's place: its feeds start again.
void forget_loads(TableId target);

void follow_rename(const pg::TableName& from, const pg::TableName& to);
void follow_schema_rename(const std::string& from, const std::string& to);
void follow_column(Oid table, const std::string& from, const std::string& to);

}  // namespace feeds
}  // namespace late_arrival::catalog
