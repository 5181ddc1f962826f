// A mart's query.  It is stored as a view, so that it follows renames, stops what it uses from
// being dropped, and goes into dumps.  Nobody selects from the view: a run copies its query tree.
// The view's name includes the mart's, as in mart_7_daily, because the server shows it to users in
// errors about dependencies.
#pragma once

#include <string>
#include <vector>

#include "analysis/hidden_operators.hpp"
#include "catalog/marts.hpp"
#include "pg/table.hpp"

namespace late_arrival::mart::definition {

// Resolves names and reads literals as the current role and settings do.
Query* parse(const std::string& text, const std::string& mart);

// Reads a text that text_of() wrote.  Call it as the mart's owner.
Query* parse_stored(const std::string& text, const std::string& mart);

// The query in a form whose text names every operator: see analysis/hidden_operators.hpp.  If the
// query had that form already, as the results of parse() and parse_stored() do, `query` is the same
// pointer.
struct Explicit {
  Query* query;
  bool had_lost_operator;
};
Explicit made_explicit(Query* query, analysis::LostOperators lost);

std::vector<pg::Column> columns_of(const Query* query);
// A text that is the same for columns of the same name, type and collation.
std::string described(const pg::Column& column);
// The entries of the tables and views that a query names, in its subqueries too.
std::vector<RangeTblEntry*> relations_in(Query* query);
// A copy of any view's query.  Null if the view has been dropped.
Query* query_of_view(Oid view);
// Text that means the same under any search_path.
std::string text_of(Query* query, const std::string& time_zone);

void store(TableId mart, Query* query);
void drop(TableId mart);
// Whether the mart's view exists.  DROP ... CASCADE of something that the query uses removes it.
bool exists(TableId mart);
// A copy of the stored query, or null if the view is gone.  It locks the relations that the query
// names.
Query* load(TableId mart);
// Gives the view the mart's present name.
void follow_name(TableId mart);
// Brings the stored text up to date after a rename.  Gives whether the mart's own text changed.
bool refresh_text(TableId mart);

// Gives an output of the stored query another name, if it has one of the old name.
void rename_output(TableId mart, const std::string& old_name, const std::string& new_name);

struct Object {
  Oid catalog;
  Oid oid;
};
// What a mart's query uses, through any number of views, in order.  Built-in objects are left out.
std::vector<Object> objects_used_by(TableId mart);
// The marts whose queries use an object, through any number of views.
std::vector<TableId> marts_using(Oid catalog, Oid object);
// The marts whose own queries, not counting views, name one of those columns of one of the tables.
std::vector<TableId> marts_naming(const std::vector<Oid>& tables,
                                  const std::vector<std::string>& columns);
// The mart that a view of the internal schema belongs to.
std::optional<TableId> mart_of_view(const std::string& name);

}  // namespace late_arrival::mart::definition
