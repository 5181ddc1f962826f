// The configuration of the tables whose writes are captured.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/date_encoding.hpp"
#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::catalog {

// For a source that is polled instead of having triggers.  Both times are in microseconds.
struct Polling {
  std::int64_t overlap = 0;
  std::optional<std::int64_t> full_scan_every;

  bool operator==(const Polling&) const = default;
};

struct SourceConfig {
  // Empty for a table that nobody passed to track(), but whose writes are captured because a mart
  // joins it.
  std::optional<std::string> business_date;
  std::optional<std::string> arrived_at;
  std::optional<std::string> modified_at;
  std::int32_t late_after = 0;
  std::string time_zone = "UTC";
  std::optional<std::string> class_column;
  std::optional<std::string> lag_column;
  std::optional<Polling> polling = {};
  DateEncoding date_encoding = DateEncoding::yyyymmdd;

  [[nodiscard]] bool is_tracked() const { return business_date.has_value(); }
  // Whether a row has the same business date under both, and is captured in the same way.
  [[nodiscard]] bool has_dates_of(const SourceConfig& other) const {
    return business_date == other.business_date && time_zone == other.time_zone &&
           date_encoding == other.date_encoding && polling.has_value() == other.polling.has_value();
  }
  bool operator==(const SourceConfig&) const = default;
};

struct Source {
  TableId id{};
  Oid table = InvalidOid;
  SourceConfig config;
  bool is_dimension = false;
  bool has_links = false;
};

namespace sources {

std::optional<Source> find(TableId id);
std::optional<Source> of_table(Oid table);
// The source that is this table, or that has it as a partition.
std::optional<Source> covering(Oid table);
// Fails unless the table itself is tracked.
Source require_tracked(Oid table);
std::vector<TableId> all();

Source save(TableId id, const SourceConfig& config);
void remove(TableId id);
// Follows the rename of a column, or its drop if `to` is empty.
void follow_column(TableId id, const std::string& from, const std::optional<std::string>& to);

}  // namespace sources
}  // namespace late_arrival::catalog
