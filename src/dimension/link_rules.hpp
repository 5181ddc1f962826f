// What a fact table's columns must be like to refer to a dimension.
#pragma once

#include "dimension/table.hpp"

namespace late_arrival::dimension {

// Whether a fact's column can store the dimension's surrogate keys with no conversion.
bool can_hold_key(const Column& own, const Column& theirs);

// Fails if the link's columns do not fit the dimension's.
void require_valid(const catalog::DimensionLink& link);

}  // namespace late_arrival::dimension
