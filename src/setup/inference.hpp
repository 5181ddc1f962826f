// Works out from a query what create_mart() was not told.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mart/plan.hpp"

namespace late_arrival::setup {

// The zone of the first table that has business dates, or UTC if there is none.
std::string time_zone_of(const std::vector<mart::Leaf>& leaves);
// How the mart's date column is to be read, if it holds integers.
DateEncoding date_encoding_of(const catalog::MartConfig& config, Query* expanded,
                              const std::vector<mart::Leaf>& leaves);

struct Keys {
  std::optional<std::string> date_column;
  std::optional<std::vector<std::string>> grain;
};

// Completes the keys that were given, and puts their names in the query's spelling.  The grain
// begins with the date column.
void infer_keys(catalog::MartConfig& config, const Keys& given, Query* expanded,
                const std::vector<mart::Leaf>& leaves, const std::string& mart);

}  // namespace late_arrival::setup
