// The configuration of marts, and which tables each one reads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/date_encoding.hpp"
#include "core/ids.hpp"
#include "pg/postgres.hpp"
#include "pg/session.hpp"

namespace late_arrival::catalog {

struct MartConfig {
  std::string query;
  std::optional<std::string> date_column;
  // The columns that identify a row.  They include the date column.
  std::vector<std::string> grain;
  std::optional<Interval> every;
  std::optional<std::string> refreshed_column;
  // The zone in which its query runs, which is that of its first source.
  std::string time_zone;
  // If the date column is a source's integer date, the encoding of that source.
  DateEncoding date_encoding = DateEncoding::yyyymmdd;
};

struct Mart {
  TableId id{};
  Oid table = InvalidOid;
  std::string name;
  MartConfig config;
};

namespace marts {

std::optional<Mart> find(TableId id);
std::optional<Mart> of_table(Oid table);
Mart require(TableId id);
Mart require(Oid table);
// Also fails unless the current role may read all of the mart.
Mart require_readable(Oid table);
// Fails if the mart has no date column.
void require_dates(const Mart& mart);
// Whether the snapshot shows the mart with the query that it has now.
bool had_query(const Mart& mart, const pg::HeldSnapshot& snapshot);
std::vector<TableId> all();

// Gives whether anything changed.  If nothing did, it does not wait for another transaction.
bool save(TableId id, const MartConfig& config);
void remove(TableId id);

// In order of id.
std::vector<TableId> inputs_of(TableId mart);
std::vector<TableId> marts_read_by(TableId mart);
std::vector<TableId> readers_of(TableId input);
// Whether a mart or a caller of claim_dates() reads it.
bool has_subscribers(TableId input);
void set_inputs(TableId mart, const std::vector<TableId>& inputs);

}  // namespace marts
}  // namespace late_arrival::catalog
