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
  // Without it, the dimension is only looked up, never written.
  std::optional<std::string> inferred;
  // The text of a JSON object.
  std::string unknown;
  // Without it, the dimension is of type 1.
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

// Those from the table or to it, in order of dimension.
std::vector<DimensionLink> links_of(TableId table);
void save(const DimensionLink& link);
void unlink(TableId source, TableId dimension);

// A new name of nothing means that the column was dropped, which is refused for one that is needed.
void follow_column(TableId table, const std::string& from, const std::optional<std::string>& to);

}  // namespace dimensions
}  // namespace late_arrival::catalog
