// The mart dates that changes to a dimension's members affect.
//
// They are worked out by the run, from the facts that its snapshot sees.  The dimension's writer
// could not do it: it would miss a fact that commits just before it does.
#pragma once

#include <optional>
#include <vector>

#include "mart/plan.hpp"

namespace late_arrival::mart {

// Finds, for each leaf that is a dimension, a proved leaf that joins it by its key.
void join_dimensions(std::vector<Leaf>& leaves, Query* expanded);

struct MemberDates {
  DateSet dates;
  // Whether only columns that the mart does not read were changed.
  bool is_unread = true;
};

// `batches` are those of the dimension's marks.  Nothing if the members are not all on record.
std::optional<MemberDates> dates_of_members(const MartPlan& plan, TableId dimension,
                                            const std::vector<MarkId>& batches,
                                            const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::mart
