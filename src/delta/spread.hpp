// Variances and standard deviations of exact numbers, from a count, a sum and a sum of squares.
#pragma once

#include <optional>

#include "pg/postgres.hpp"

namespace late_arrival::delta {

struct Spread {
  // It divides by n - 1, and not by n.
  bool is_sample;
  bool takes_root;
};

// Nothing for any other aggregate, and for those over floats.
std::optional<Spread> spread_of(const Aggref& aggregate);

// An expression that gives just what the aggregate does, decimals and all.
Node* spread_from(Spread spread, Node* count, Node* sum, Node* sum_of_squares);

}  // namespace late_arrival::delta
