// The dates of a write to a dimension that version 0.1.0 marked.  Such a mark has no copies, but
// lists the keys of the members that were written.
#pragma once

#include "mart/reach.hpp"

namespace late_arrival::mart {

// Nothing unless the leaf is joined by those keys.  `reach` is null if the leaf has no route.
std::optional<DateSet> dates_of_old_members(const MartPlan& plan, std::size_t leaf,
                                            const journal::Mark& mark, const Reach* reach,
                                            std::vector<ScanSource> sources,
                                            const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::mart
