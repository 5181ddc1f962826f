// The query that a mart runs while some of its views have been dropped and not yet created again.
//
// Say a mart reads the view int_orders, which reads stg_orders. dbt replaces stg_orders and drops
// the old one with CASCADE, which drops int_orders too until dbt rebuilds it.  Meanwhile the mart
// runs a stand-in: its query with the text of int_orders written into it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ids.hpp"

namespace late_arrival::catalog {

struct StandIn {
  std::string query;
  // The dropped views that the mart's own query needs, as quoted and qualified names.
  std::vector<std::string> awaited;
};

namespace stand_ins {

std::optional<StandIn> of_mart(TableId mart);
std::vector<TableId> marts();
void save(TableId mart, const std::optional<StandIn>& stand_in);

}  // namespace stand_ins
}  // namespace late_arrival::catalog
