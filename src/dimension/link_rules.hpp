// What a fact table's columns must be like to refer to a dimension.
#pragma once

#include "catalog/dimensions.hpp"

namespace late_arrival::dimension {

// Fails if the link's columns do not fit the dimension's.
void require_valid(const DimensionLink& link);

}  // namespace late_arrival::dimension
