// A mart's binding: the tables, views and columns that its query referred to when it was last
// parsed.
//
// When a view or table is replaced, the query's text is parsed again.  Comparing with the binding
// shows which new relation has replaced which old one, and whether the query still means the same.
// A binding holds OIDs, so it is not dumped, and is made again after a restore.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/table.hpp"

namespace late_arrival::catalog {

// A table or view that the query uses, at any depth.
struct BoundRelation {
  Oid oid;
  // Its name at the mart's last create_mart(), or when the query first used it.
  pg::TableName name;
  Oid owner;

  bool operator==(const BoundRelation&) const = default;
};

struct Binding {
  // A hash of the query: see mart/meaning.hpp.  Nothing if it is not known.
  std::optional<std::string> meaning;
  // The name and type of each column that the query gives.
  std::vector<std::string> outputs;
  // The columns that the mart's own query reads, even while a stand-in runs in its place: see
  // mart/named_columns.hpp.
  std::vector<pg::Column> columns;
  std::vector<BoundRelation> relations;
  // The error, if a later attempt to parse the query failed.
  std::optional<std::string> problem = {};

  [[nodiscard]] std::optional<pg::TableName> name_of(Oid relation) const;
  bool operator==(const Binding&) const = default;
};

namespace bindings {

// Gives an empty binding if none is stored.
Binding of_mart(TableId mart);
// Writes nothing if the binding is unchanged, and so does not wait for another transaction.
void save(TableId mart, const Binding& binding);
void remove(TableId mart);

}  // namespace bindings
}  // namespace late_arrival::catalog
