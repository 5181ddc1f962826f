// Corrects the planner's estimates for queries over NamedRows (in-memory rows: see pg/sql.hpp).
//
// Named rows have no statistics, so the planner guesses that an equality keeps one row in 200.  But
// our rows were often selected by that very condition, so all of them pass.  Expecting a single
// row, the planner would choose a nested loop, which takes quadratic time.
//
// So we tell it that all named rows meet the conditions on them, and find a match in the other
// named rows that they are joined to.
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
