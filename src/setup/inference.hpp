// Infers from a mart's query what create_mart() was not told: the date column, the grain, the time
// zone and the encoding of an integer date.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mart/plan.hpp"

namespace late_arrival::setup {

// The time zone of the first table that has business dates.  Failing that, it is the zone of a mart
// that the query reads, or else UTC.
std::string time_zone_of(const std::vector<mart::Leaf>& leaves);
// How the mart's date column is to be read, if it holds integers.
DateEncoding date_encoding_of(const catalog::MartConfig& config, Query* expanded,
                              const std::vector<mart::Leaf>& leaves);

struct Keys {
  std::optional<std::string> date_column;
  std::optional<std::vector<std::string>> grain;
};

// Sets the date column, date encoding and grain in `config`, inferring what was not given.  Names
// are spelt as in the query.  The grain always begins with the date column, if there is one.
void infer_keys(catalog::MartConfig& config, const Keys& given, Query* expanded,
                const std::vector<mart::Leaf>& leaves, const std::string& mart);

}  // namespace late_arrival::setup
