// Arithmetic on the server's numeric type.
#pragma once

#include <optional>

#include "pg/error.hpp"

extern "C" {
#include "utils/numeric.h"
}

namespace late_arrival::pg {

Numeric parse_number(const char* text);
Numeric add(Numeric left, Numeric right);
Numeric subtract(Numeric left, Numeric right);
// The number of decimals.  Nothing for NaN and the infinities.
std::optional<int> scale_of(Numeric number);

}  // namespace late_arrival::pg
