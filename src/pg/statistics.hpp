// What the server knows of a table's size, values and indexes.  An expression is one over the
// table's columns, with 1 as their range table index.
#pragma once

#include "pg/postgres.hpp"

namespace late_arrival::pg {

// The number of rows in the table and its partitions.  At least 1.
double estimated_rows(Oid table);
// How many distinct values the expression has.  At least 1.
double estimated_values(Oid table, Node* expression);
// Whether the table has a B-tree or hash index, not a partial one, that begins with the expression.
bool has_index_on(Oid table, Node* expression);

}  // namespace late_arrival::pg
