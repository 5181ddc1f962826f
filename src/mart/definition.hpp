// A mart's query.  It is kept as a view, so that it follows renames, holds on to what it uses and
// goes into dumps.  Nobody selects from the view: a run takes its tree.
#pragma once

#include <string>
#include <vector>

#include "catalog/marts.hpp"
#include "pg/table.hpp"

namespace late_arrival::mart::definition {

// Resolves names and reads literals as the current role and settings do.  With `replaced` and
// `replacement`, reads the one table wherever the text names the other.
struct Substitution {
  pg::TableName replaced;
  pg::TableName replacement;
};
Query* parse(const std::string& text, const std::string& mart,
             const std::optional<Substitution>& substitution = {});

std::vector<pg::Column> columns_of(const Query* query);
// Text that means the same under any search_path.
std::string text_of(Query* query, const std::string& time_zone);

void store(TableId mart, Query* query);
void drop(TableId mart);
// Null if something that it uses was dropped, and took it along.
Query* load(TableId mart);
// Brings the stored text up to date after a rename.
void refresh_text(TableId mart);

// The marts whose queries use an object, through any number of views.
std::vector<TableId> marts_using(Oid catalog, Oid object);
// The mart that a view of the internal schema belongs to.
std::optional<TableId> mart_of_view(const std::string& name);

}  // namespace late_arrival::mart::definition
