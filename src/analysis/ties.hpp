// Makes a query choose among tied rows in the same way each time.
//
// "DISTINCT ON (customer_id) ... ORDER BY customer_id, updated_at DESC" may give either of two rows
// with the same updated_at.  A delta subtracts the row that the query gave for a customer before,
// and finds that row by running the query again on the old data.  Both executions must pick the
// same row.  So we add the other columns that are read to the ORDER BY, which gives one of the
// results that SQL allows.
#pragma once

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// Adds tie-breakers to the order of each DISTINCT ON, and of each window that has a PARTITION BY
// and a function that depends on the order of tied rows, such as row_number().  Gives whether there
// were any.
bool break_ties(Query* query);

// Whether a window function of the level depends on an order that break_ties() cannot complete, as
// last_value() does with the default frame.
bool has_open_ties(Query* level);

// Whether an aggregate of a subquery may give another value for the same rows, as a sum of floats
// or a string_agg() without ORDER BY may.
bool has_unsteady_subquery(Query* query);

}  // namespace late_arrival::analysis
