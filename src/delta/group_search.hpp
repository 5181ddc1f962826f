// Where the stored groups with some keys are.
//
// If the values of all their keys are listed, each group has a known place.  Otherwise all the
// groups of some days have to be read.
#pragma once

#include <optional>
#include <set>

#include "delta/layers.hpp"
#include "mart/scan_rows.hpp"

namespace late_arrival::delta {

struct GroupSearch {
  DateSet days;
  std::optional<std::set<Place>> places = {};
};

GroupSearch search_for(const mart::Limits& limits, const Part& part, const GroupKeys& keys);

}  // namespace late_arrival::delta
