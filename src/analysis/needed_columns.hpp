// The columns of its tables that a query's result depends on.
//
// That is often fewer than it names.  A model may begin "WITH sales AS (SELECT * FROM raw.sales)"
// and then use three of forty columns.
#pragma once

#include <map>
#include <set>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// By range table entry.  Column 0 stands for the whole row.
using NeededColumns = std::map<const RangeTblEntry*, std::set<AttrNumber>>;

// Takes a rewritten query.  The output columns in `aside` are treated as if the query lacked them.
NeededColumns needed_columns(Query* query, const std::set<AttrNumber>& aside = {});

}  // namespace late_arrival::analysis
