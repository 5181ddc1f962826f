#include "catalog/bindings.hpp"

#include "catalog/store.hpp"

namespace late_arrival::catalog::bindings {

Binding of_mart(TableId mart) {
  if (store::awaits_update()) return {};
  const pg::Result rows = store::run(R"(
      SELECT meaning, outputs, problem, r.*
      FROM binding LEFT JOIN unnest(relations, schemas, names, owners) r ON true
      WHERE mart_id = $1 ORDER BY 4)",
                                     mart);
  if (rows.empty()) return {};
  const pg::Row first = rows.front();
  Binding binding{first.optional<std::string>(0),
                  first.get<std::vector<std::string>>(1),
                  {},
                  first.optional<std::string>(2)};
  for (const pg::Row& row : rows) {
    if (const std::optional<Oid> oid = row.optional<Oid>(3)) {
      binding.relations.push_back(
          {*oid, {row.get<std::string>(4), row.get<std::string>(5)}, row.get<Oid>(6)});
    }
  }
  return binding;
}

void save(TableId mart, const Binding& binding) {
  if (store::awaits_update() || of_mart(mart) == binding) return;
  std::vector<Oid> oids;
  std::vector<std::string> schemas;
  std::vector<std::string> names;
  std::vector<Oid> owners;
  for (const BoundRelation& relation : binding.relations) {
    oids.push_back(relation.oid);
    schemas.push_back(relation.name.schema);
    names.push_back(relation.name.name);
    owners.push_back(relation.owner);
  }
  store::run(R"(
      INSERT INTO binding (mart_id, meaning, outputs, problem, relations, schemas, names, owners)
      VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
      ON CONFLICT (mart_id) DO UPDATE
      SET (meaning, outputs, problem, relations, schemas, names, owners) = ($2, $3, $4, $5, $6, $7, $8))",
             mart, binding.meaning, binding.outputs, binding.problem, oids, schemas, names, owners);
}

void remove(TableId mart) {
  if (!store::awaits_update()) store::run("DELETE FROM binding WHERE mart_id = $1", mart);
}

}  // namespace late_arrival::catalog::bindings
