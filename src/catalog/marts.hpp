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
  // The date column is among them.
  std::vector<std::string> grain;
  std::optional<Interval> every;
  std::optional<std::string> refreshed_column;
  // That of its first source.
  std::string time_zone;
  // That of the source whose integers the date column passes on.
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
// For functions that show the current role the mart's figures.
Mart require_readable(Oid table);
// For functions that act on some of its dates.
void require_dates(const Mart& mart);
// Whether the snapshot shows the mart with the query that it has now.
bool had_query(const Mart& mart, const pg::HeldSnapshot& snapshot);
std::vector<TableId> all();

// Gives whether anything changed.  If nothing did, it waits for nobody.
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
