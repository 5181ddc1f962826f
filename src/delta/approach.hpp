// Decides, for one layer, which dates are rebuilt and which changes are applied from their rows.
#pragma once

#include <vector>

#include "delta/evaluation.hpp"
#include "mart/pending.hpp"

namespace late_arrival::delta {

// For which inputs changed rows are used. take_approach() tries `full`, then `plain`, then `none`.
enum class Reliance : std::uint8_t {
  none,
  // Only where that is sure to be cheap: for a linear input whose own dates give the layer's, and
  // which is not joined to another input that takes a delta.
  plain,
  full,
};

// What a layer is asked to bring up to date.  Its dates are the layer's own, which for a monthly
// mart over daily groups are not the mart's.
struct Request {
  const mart::PendingWork& work;
  // Maps mart dates to the layer's dates that they need.
  std::function<DateSet(const DateSet&)> dates_behind;
  // The dates that must be rebuilt in any case, and the dates that are maintained at all.
  DateSet rebuilt;
  DateSet kept;
  bool may_use_copies;
};

struct Approach {
  // The dates that have to be computed from the inputs.
  DateSet rebuilt;
  // The mart dates of the marks that made that necessary.
  DateSet rebuilt_in_mart;
  // The changes to apply as a delta, on the other dates.
  std::vector<Change> changes;
};

// Calls `apply` with the approach that rebuilds least.  If `apply` returns false, because the delta
// turned out too costly, it is called again with an approach that rebuilds more.  Returns the
// approach that worked.
Approach take_approach(Evaluation& evaluation, const Request& request,
                       const std::function<bool(const Approach&)>& apply);

}  // namespace late_arrival::delta
