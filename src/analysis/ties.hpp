// Makes a query choose among rows that tie in the same way each time.
//
// "DISTINCT ON (customer_id) ... ORDER BY customer_id, updated_at DESC" may give either of two rows
// with one time.  A run takes away what the query gave for a customer before, and works that out by
// running the query again.  So the order is completed with the other columns that are read, which
// is one of the results that SQL allows.
#pragma once

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// Completes the order of DISTINCT ON, and of the windows with a PARTITION BY whose functions count
// rows.  Gives whether there were any.
bool break_ties(Query* query);

// Whether a window function of the level depends on an order that break_ties() cannot complete, as
// last_value() does with the default frame.
bool has_open_ties(Query* level);

// Whether an aggregate of a subquery may give another value for the same rows, as a sum of floats
// or a string_agg() without ORDER BY may.
bool has_unsteady_subquery(Query* query);

}  // namespace late_arrival::analysis
