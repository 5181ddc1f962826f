#include "catalog/stand_ins.hpp"

#include "catalog/store.hpp"

namespace late_arrival::catalog::stand_ins {

std::optional<StandIn> of_mart(TableId mart) {
  if (store::awaits_update()) return std::nullopt;
  const pg::Result rows =
      store::run("SELECT query, awaited FROM stand_in WHERE mart_id = $1", mart);
  if (rows.empty()) return std::nullopt;
  return StandIn{rows.scalar<std::string>(), rows.front().get<std::vector<std::string>>(1)};
}

std::vector<TableId> marts() {
  return store::run("SELECT mart_id FROM stand_in").column<TableId>();
}

void save(TableId mart, const std::optional<StandIn>& stand_in) {
  if (store::awaits_update()) return;
  store::run("DELETE FROM stand_in WHERE mart_id = $1", mart);
  if (!stand_in) return;
  store::run("INSERT INTO stand_in (mart_id, query, awaited) VALUES ($1, $2, $3)", mart,
             stand_in->query, stand_in->awaited);
}

}  // namespace late_arrival::catalog::stand_ins
