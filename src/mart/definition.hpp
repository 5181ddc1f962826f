// A mart's query.  It is kept as a view, so that it follows renames, holds on to what it uses and
// goes into dumps.  Nobody selects from the view: a run takes its tree.
#pragma once

#include <string>
#include <vector>

#include "analysis/hidden_operators.hpp"
#include "catalog/marts.hpp"
#include "pg/table.hpp"

namespace late_arrival::mart::definition {

// Resolves names and reads literals as the current role and settings do.
Query* parse(const std::string& text, const std::string& mart);

// Reads the one table wherever the text names the other.
struct Substitution {
  pg::TableName replaced;
  pg::TableName replacement;
};
// Reads a mart's stored text again.  Call it as the mart's owner.
Query* parse_stored(const catalog::Mart& mart, const std::optional<Substitution>& substitution);

// The query in a form whose text names every operator: see analysis/hidden_operators.hpp.  It is
// the same pointer if the query had that form already, as those from the two functions above do.
struct Explicit {
  Query* query;
  bool had_lost_operator;
};
Explicit made_explicit(Query* query, analysis::LostOperators lost);

std::vector<pg::Column> columns_of(const Query* query);
// Text that means the same under any search_path.
std::string text_of(Query* query, const std::string& time_zone);

void store(TableId mart, Query* query);
void drop(TableId mart);
// Null if something that it uses was dropped, and took it along.
Query* load(TableId mart);
// Brings the stored text up to date after a rename.
void refresh_text(TableId mart);

// Gives an output of the stored query another name, if it has one of the old name.
void rename_output(TableId mart, const std::string& old_name, const std::string& new_name);

// The marts whose queries use an object, through any number of views.
std::vector<TableId> marts_using(Oid catalog, Oid object);
// The mart that a view of the internal schema belongs to.
std::optional<TableId> mart_of_view(const std::string& name);

}  // namespace late_arrival::mart::definition
