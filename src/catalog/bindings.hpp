// What a mart's query stood for when it was last read.
//
// When a view or table is replaced, the query's text is read again.  The binding tells which
// relation has taken whose place, and whether the query still means what it did.  It has OIDs, so
// it is not dumped, and is made again after a restore.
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
  // See mart/meaning.hpp.  Nothing if it is not known.
  std::optional<std::string> meaning;
  // The name and type of each column that the query gives.
  std::vector<std::string> outputs;
  // Those that its own text reads, and not its stand-in: see mart/named_columns.hpp.
  std::vector<pg::Column> columns;
  std::vector<BoundRelation> relations;
  // Why the text could not be read again since, if that was tried.
  std::optional<std::string> problem = {};

  [[nodiscard]] std::optional<pg::TableName> name_of(Oid relation) const;
  bool operator==(const Binding&) const = default;
};

namespace bindings {

// An empty one if there is none.
Binding of_mart(TableId mart);
// If nothing has changed, it waits for nobody.
void save(TableId mart, const Binding& binding);
void remove(TableId mart);

}  // namespace bindings
}  // namespace late_arrival::catalog
