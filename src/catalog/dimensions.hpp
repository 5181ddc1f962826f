// The configuration of dimensions, and of the links from sources to them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::catalog {

struct DimensionConfig {
  std::vector<std::string> natural_key;
  std::optional<std::string> surrogate_key;
  // The column that flags placeholder rows.  Without one, we only read the dimension.
  std::optional<std::string> inferred;
  // The values for a placeholder's other columns, as the text of a JSON object.
  std::string unknown;
  // Without valid_from, the dimension is of type 1: it keeps no history.
  std::optional<std::string> valid_from;
  std::optional<std::string> valid_to;
  std::optional<std::string> is_current;
  std::vector<std::string> overwrite;
  // Whether valid_to is the last moment of a version, and not the first after it.
  bool inclusive_end = false;

  bool operator==(const DimensionConfig&) const = default;
};

struct Dimension {
  TableId id{};
  Oid table = InvalidOid;
  DimensionConfig config;
};

struct DimensionLink {
  TableId source{};
  TableId dimension{};
  std::vector<std::string> natural_key;
  std::optional<std::string> surrogate_key;

  bool operator==(const DimensionLink&) const = default;
};

namespace dimensions {

std::optional<Dimension> find(TableId id);
std::optional<Dimension> of_table(Oid table);
Dimension require(Oid table);
void save(TableId id, const DimensionConfig& config);
void remove(TableId id);

// The links in which the table is the source or the dimension, sorted by dimension.
std::vector<DimensionLink> links_of(TableId table);
void save(const DimensionLink& link);
void unlink(TableId source, TableId dimension);

// Follows the rename of a column, or its drop if `to` is empty.  Dropping fails if a link or the
// dimension's configuration needs the column.
void follow_column(TableId table, const std::string& from, const std::optional<std::string>& to);

}  // namespace dimensions
}  // namespace late_arrival::catalog
