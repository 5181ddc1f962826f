// Proves that a scan's rows bear on a query's result only through the rows that they are joined to.
#pragma once

#include <vector>

#include "analysis/lineage.hpp"

namespace late_arrival::analysis {

// A row of `looked_up` adds nothing to the result unless its `key` equals the `reference` of some
// row of `referring`, and then affects only what that row does.
struct KeyJoin {
  TableReference looked_up;
  AttrNumber key;
  TableReference referring;
  AttrNumber reference;
};

// Takes a rewritten query whose WITH queries are inlined.
std::vector<KeyJoin> key_joins_of(Query* query);

// Whether the query reads that column of the scan, or its whole row.
bool reads_column(const TableReference& scan, AttrNumber column);
bool reads_virtual_column(const TableReference& scan);

}  // namespace late_arrival::analysis
