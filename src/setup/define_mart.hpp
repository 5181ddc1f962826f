// The setup module has the SQL functions that put tables under the extension's care and release
// them: track(), track_dimension(), link(), create_mart() and their opposites.  It also keeps marts
// working when what they read is replaced.  A set-up call can be repeated, as dbt does on every
// run, and does next to nothing if all is already as it asks.
//
// Take create_mart('daily', 'SELECT sold_on, sum(amount) FROM sales GROUP BY 1').  It analyses the
// query, and infers that sold_on is both the date column and the grain.  It creates the table
// "daily".  It "binds" the mart: it stores the query as a view (the mart's "definition"), and
// subscribes the mart to the changes of "sales".  Then it runs the mart to fill the table.  If
// "sales" is later replaced by a new table of that name, the query's text is parsed and bound
// again.
//
//   track            track(), untrack() and touch(); tracking_rights says who may call them
//   date_sample      warns if an integer column does not seem to hold dates
//   dimensions.cpp   track_dimension() and its opposite; dimension_rows checks the existing rows
//   links            link() and unlink()
//   create_mart.cpp  create_mart() and drop_mart()
//   mart_request     checks the arguments of create_mart(); inference finds the date and the grain
//   mart_table       creates the mart's table, or fits an existing one to the query
//   policy           the arguments that make figures final
//   column_renames   the "renames" argument
//   replacement      passes a table's history and marts to the table that replaces it
//   rebind           binds a mart again; column_types makes its columns follow new types
//   arguments        checks that several calls share
//
// This file binds and unbinds a mart.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/marts.hpp"
#include "catalog/stand_ins.hpp"

namespace late_arrival::setup {

// Stores a mart's configuration and query, and subscribes it to `tables`. Marks all its dates as
// pending, unless the query means what it did before (see mart/meaning.hpp).  With a stand-in (see
// catalog/stand_ins.hpp), `query` is the stand-in's query.  Needs the mart's lock.
void bind(const catalog::Mart& mart, Query* query, const std::vector<Oid>& tables,
          const std::optional<catalog::StandIn>& stand_in = std::nullopt);
// Stops maintaining a mart.  Its audit and its final dates are kept, and its table is not touched.
void unbind(TableId mart);

// Locks the marts that read an input, directly or through other marts.
void lock_readers(TableId input);

// Fails with the message if some mart reads the input.
void require_unread(TableId input, const std::string& message);

}  // namespace late_arrival::setup
