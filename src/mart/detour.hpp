// Rewrites a mart's query so that it survives the drop of a table or view that it reads.
//
// dbt renames "stg" to "stg__backup", gives a new table the name "stg", and drops the old one with
// CASCADE.  The new table is the old one's "successor", and the query is changed to read it.  A
// view that the drop would take along, and that has no successor yet, is written into the query as
// a subquery.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/bindings.hpp"
#include "catalog/marts.hpp"
#include "pg/table.hpp"

namespace late_arrival::mart {

// Makes a query read `replacement` wherever it names `replaced`.
struct Substitution {
  pg::TableName replaced;
  pg::TableName replacement;

  // `text` must come from definition::text_of().  The old name stays in the result as an alias.
  [[nodiscard]] std::string applied_to(std::string text) const;
  // Removes that alias from the query that was parsed from the result of applied_to().
  void remove_alias(Query* query) const;
};

// For each replaced relation, the one that has taken its place.
using Successors = std::map<Oid, Oid>;

// Whether the mart may switch to this relation without a call by its owner.  A run executes
// whatever the mart's views call, with the owner's rights, so a stranger must not be able to plant
// one.  The relation's owner must have the rights of the mart's owner, or of the owner of a
// relation that the mart already read.
bool may_read_unasked(const catalog::Mart& mart, const catalog::Binding& binding, Oid relation);
// The mart's relations that were renamed, and whose earlier names now belong to other relations
// that may_read_unasked() accepts.
Successors successors_in(const catalog::Mart& mart);

struct Detour {
  std::vector<Substitution> substitutions;
  // The views that were inlined, and the text of the query with them inlined.  The substitutions
  // have yet to be applied to that text.
  std::vector<pg::TableName> inlined = {};
  std::string query = {};
  // The columns that the query read before the substitutions: see mart/named_columns.hpp.
  std::vector<pg::Column> columns = {};
};

// Whether `relation` is `dropped` itself, or a view that DROP ... CASCADE would take along.
bool goes_with(Oid relation, Oid dropped);

// Nothing if the query cannot do without the relation.
std::optional<Detour> detour_round(Oid dropped, const catalog::Mart& mart,
                                   const Successors& successors);

// The tables and views named in a text that definition::text_of() wrote.
std::vector<pg::TableName> relations_named_in(const std::string& text);

}  // namespace late_arrival::mart
