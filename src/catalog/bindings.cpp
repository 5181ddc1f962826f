#include "catalog/bindings.hpp"

#include <algorithm>

#include "catalog/store.hpp"

namespace late_arrival::catalog {

std::optional<pg::TableName> Binding::name_of(Oid relation) const {
  const auto bound = std::ranges::find(relations, relation, &BoundRelation::oid);
  return bound != relations.end() ? std::optional{bound->name} : std::nullopt;
}

namespace bindings {

Binding of_mart(TableId mart) {
  if (store::awaits_update()) return {};
  const pg::Result rows = store::run(R"(
      SELECT meaning, outputs, problem, columns, column_types, r.*
      FROM binding LEFT JOIN unnest(relations, schemas, names, owners) r ON true
      WHERE mart_id = $1 ORDER BY 6)",
                                     mart);
  if (rows.empty()) return {};
  const pg::Row first = rows.front();
  Binding binding{first.optional<std::string>(0),
                  first.get<std::vector<std::string>>(1),
                  {},
                  {},
                  first.optional<std::string>(2)};
  const auto types = first.get<std::vector<Oid>>(4);
  for (std::string& name : first.get<std::vector<std::string>>(3))
    binding.columns.push_back({std::move(name), types.at(binding.columns.size())});
  for (const pg::Row& row : rows) {
    if (const std::optional<Oid> oid = row.optional<Oid>(5)) {
      binding.relations.push_back(
          {*oid, {row.get<std::string>(6), row.get<std::string>(7)}, row.get<Oid>(8)});
    }
  }
  return binding;
}

void save(TableId mart, const Binding& binding) {
  if (store::awaits_update() || of_mart(mart) == binding) return;
  std::vector<Oid> types(binding.columns.size());
  std::ranges::transform(binding.columns, types.begin(), &pg::Column::type);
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
      INSERT INTO binding (mart_id, meaning, outputs, problem, columns, column_types, relations,
                           schemas, names, owners)
      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
      ON CONFLICT (mart_id) DO UPDATE
      SET (meaning, outputs, problem, columns, column_types, relations, schemas, names, owners)
        = ($2, $3, $4, $5, $6, $7, $8, $9, $10))",
             mart, binding.meaning, binding.outputs, binding.problem, pg::names_of(binding.columns),
             types, oids, schemas, names, owners);
}

void remove(TableId mart) {
  if (!store::awaits_update()) store::run("DELETE FROM binding WHERE mart_id = $1", mart);
}

}  // namespace bindings
}  // namespace late_arrival::catalog
