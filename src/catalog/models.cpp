#include "catalog/models.hpp"

#include "catalog/store.hpp"

namespace late_arrival::catalog::models {

void save(const pg::TableName& name, const std::string& project) {
  store::run(R"(
      INSERT INTO model (schema_name, table_name, project) SELECT $1, $2, $3
      WHERE NOT EXISTS (SELECT FROM model WHERE schema_name = $1 AND table_name = $2 AND project = $3)
      ON CONFLICT (schema_name, table_name) DO UPDATE SET project = $3)",
             name.schema, name.name, project);
}

bool remove(const pg::TableName& name) {
  return store::run("DELETE FROM model WHERE schema_name = $1 AND table_name = $2", name.schema,
                    name.name)
             .processed() > 0;
}

std::vector<pg::TableName> in_schema(const std::string& schema) {
  std::vector<pg::TableName> names;
  for (const pg::Row& row :
       store::run("SELECT table_name FROM model WHERE schema_name = $1", schema))
    names.push_back({schema, row.get<std::string>(0)});
  return names;
}

}  // namespace late_arrival::catalog::models
