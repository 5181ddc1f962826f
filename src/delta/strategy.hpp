// What a change to each of a mart's tables costs, in the words of the view "marts".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mart/plan.hpp"

namespace late_arrival::delta {

struct Strategy {
  // dates, window or whole.
  std::string_view name;
  // A sentence for each table.
  std::string reason;
  // Those of the sentences which say that a table with business dates costs the whole mart.
  std::vector<std::string> whole_mart_reasons;
};

Strategy strategy_of(const mart::MartPlan& plan);

}  // namespace late_arrival::delta
