// Arithmetic on the server's numeric type.
#pragma once

#include <optional>

#include "pg/datum.hpp"

extern "C" {
#include "utils/numeric.h"
}

namespace late_arrival::pg {

Numeric parse_number(const char* text);
Numeric add(Numeric left, Numeric right);
Numeric subtract(Numeric left, Numeric right);
bool is_zero(Numeric number);
// A number that is too large for a double gives an infinity.
double to_double(Numeric number);
// With all its decimals, as the server prints it.
char* digits_of(Numeric number);
// Without zeros at the end of its decimals.
std::string shortest_text(Numeric number);
// As a value of a number type, or of a domain over one.
Value number_as(Numeric number, Oid type, int32 typmod);
// The number of decimals.  Nothing for NaN and the infinities.
std::optional<int> scale_of(Numeric number);

}  // namespace late_arrival::pg
