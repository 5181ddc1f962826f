// What a call of create_mart() asks for, with its query analysed.
#pragma once

#include <vector>

#include "catalog/marts.hpp"
#include "catalog/policy.hpp"
#include "mart/plan.hpp"
#include "pg/function.hpp"
#include "pg/table.hpp"
#include "setup/column_renames.hpp"

namespace late_arrival::setup {

struct MartRequest {
  pg::TableName name;
  Oid table = InvalidOid;  // if it exists
  catalog::MartConfig config;
  catalog::PolicyOptions policy;
  std::optional<Interval> timeout;
  ColumnRenames renames;
  Query* query = nullptr;
  std::vector<mart::Leaf> leaves;
};

// Fails on a bad argument.  Changes nothing.
MartRequest mart_request_from(const pg::Call& call);

}  // namespace late_arrival::setup
