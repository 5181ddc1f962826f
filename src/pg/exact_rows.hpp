// Tells the planner that all of a query's named rows meet the conditions on them, and find a
// match in the other named rows that they are joined to.
//
// Named rows have no statistics, so the planner guesses that a condition keeps one in two hundred.
// For rows that were chosen by that very condition it would then expect one row, and join it to
// the others in a loop that takes the square of their number.
#pragma once

#include "pg/postgres.hpp"

namespace late_arrival::pg {

// Applies to the queries that are planned until the scope ends.
class ExactNamedRows {
 public:
  ExactNamedRows();
  ~ExactNamedRows();
  ExactNamedRows(const ExactNamedRows&) = delete;
  ExactNamedRows& operator=(const ExactNamedRows&) = delete;

 private:
  bool was_wanted_;
};

}  // namespace late_arrival::pg
