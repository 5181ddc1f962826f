// Decides, for one layer, which dates are rebuilt and which changes are applied from their rows.
#pragma once

#include <vector>

#include "delta/evaluation.hpp"
#include "mart/pending.hpp"

namespace late_arrival::delta {

// How far changed rows are used.
enum class Reliance : std::uint8_t {
  none,
  // Only where that is sure to be cheap: for one of the tables that give the layer its dates.
  plain,
  full,
};

// The dates are the layer's own.
struct Request {
  const mart::PendingWork& work;
  // The layer's dates behind some of the mart's.
  std::function<DateSet(const DateSet&)> dates_behind;
  // Its dates that will be rebuilt in any case, and those that matter at all.
  DateSet rebuilt;
  DateSet kept;
  bool may_use_copies;
};

struct Approach {
  // The dates that have to be computed from the inputs.
  DateSet rebuilt;
  // The mart dates of the marks that made that necessary.
  DateSet rebuilt_in_mart;
  // For the other dates.
  std::vector<Change> changes;
};

// Calls `apply` with the cheapest approach.  That gives false if it has turned out too dear, and is
// then called with one that rebuilds more.  Gives the approach that worked.
Approach take_approach(Evaluation& evaluation, const Request& request,
                       const std::function<bool(const Approach&)>& apply);

}  // namespace late_arrival::delta
