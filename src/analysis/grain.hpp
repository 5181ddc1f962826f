// Infers a mart's grain: the columns that identify a row of its query's result.  For "SELECT day,
// store, sum(amount) FROM sales GROUP BY 1, 2" they are day and store.
#pragma once

#include <boost/container/flat_set.hpp>
#include <functional>
#include <optional>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// Numbers of output columns.  An empty key belongs to a result of one row.
using Key = boost::container::flat_set<AttrNumber>;
using KeyOfTable = std::function<std::optional<Key>(Oid table)>;

// Takes a rewritten query whose WITH queries are inlined.  The answer is the key that the query's
// author most likely meant.  It is not proved, so every run checks that it is unique.
std::optional<Key> infer_key(Query* query, const KeyOfTable& key_of_table);

std::optional<Key> primary_key_of(Oid table);

}  // namespace late_arrival::analysis
