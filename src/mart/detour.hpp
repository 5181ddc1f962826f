// Leads a mart's query round a table or view that is about to be dropped.
//
// A relation that has been replaced gives way to its successor.  A view that would go with the
// dropped one, and has no successor yet, is written into the query as a subquery.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/bindings.hpp"
#include "catalog/marts.hpp"
#include "pg/table.hpp"

namespace late_arrival::mart {

// Reads the one relation wherever a query names the other.
struct Substitution {
  pg::TableName replaced;
  pg::TableName replacement;

  // The text is one that definition::text_of() wrote.  The old name stays in it as an alias.
  [[nodiscard]] std::string applied_to(std::string text) const;
  // Takes that alias out of the query that was read from the result.
  void remove_alias(Query* query) const;
};

// For each replaced relation, the one that has taken its place.
using Successors = std::map<Oid, Oid>;

// A mart's owner runs whatever its views call.  So unasked, it reads a new relation only from a
// role that can act as itself, or as the owner of one that it read before.
bool may_read_unasked(const catalog::Mart& mart, const catalog::Binding& binding, Oid relation);
// The mart's relations that were renamed, and whose earlier names such a role has given to others.
Successors successors_in(const catalog::Mart& mart);

struct Detour {
  std::vector<Substitution> substitutions;
  // The views that were written out, and the query with them.  It still needs the substitutions.
  std::vector<pg::TableName> inlined = {};
  std::string query = {};
  // What that query read before the substitutions.
  std::vector<pg::Column> columns = {};
};

// Whether the one is the other, or a view that DROP ... CASCADE of the other would take along.
bool goes_with(Oid relation, Oid dropped);

// Nothing if the query cannot do without the relation.
std::optional<Detour> detour_round(Oid dropped, const catalog::Mart& mart,
                                   const Successors& successors);

// The tables and views that such a text names.
std::vector<pg::TableName> relations_named_in(const std::string& text);

}  // namespace late_arrival::mart
