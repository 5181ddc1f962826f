#include "mart/detour.hpp"

#include <algorithm>

#include "catalog/sources.hpp"
#include "mart/definition.hpp"
#include "mart/named_columns.hpp"
#include "pg/nodes.hpp"
#include "pg/query.hpp"

extern "C" {
#include "utils/acl.h"
}

namespace late_arrival::mart {
namespace {

// The relation names in the text that have a schema, last first, so that replacing one does not
// move the others.  A name without a schema is that of a WITH query or a system catalog.
std::vector<const RangeVar*> qualified_names_in(const std::string& text) {
  std::vector<const RangeVar*> names;
  for (Node* node : pg::all_raw_nodes(linitial_node(RawStmt, pg::parse(text))->stmt)) {
    if (const auto* name = NODE_AS(RangeVar, node); name != nullptr && name->schemaname != nullptr)
      names.push_back(name);
  }
  std::ranges::sort(names, std::greater{}, &RangeVar::location);
  return names;
}

bool is_view(Oid relation) { return pg::call(get_rel_relkind, relation) == RELKIND_VIEW; }

void write_out_view(RangeTblEntry* entry) {
  entry->subquery = definition::query_of_view(entry->relid);
  List* names = entry->alias != nullptr ? entry->alias->colnames : NIL;
  for (const pg::TableColumn& column : pg::OpenTable{entry->relid, AccessShareLock}.columns()) {
    if (column.number <= list_length(names)) continue;
    names = pg::call([&] { return lappend(names, makeString(pstrdup(column.name.c_str()))); });
  }
  entry->alias = entry->eref = pg::call(makeAlias, entry->eref->aliasname, names);
  entry->rtekind = RTE_SUBQUERY;
  entry->relid = InvalidOid;
  entry->inh = false;
}

class DetourFinder {
 public:
  DetourFinder(Oid dropped, const catalog::Mart& mart, const Successors& successors)
      : dropped_{dropped}, binding_{catalog::bindings::of_mart(mart.id)}, successors_{successors} {}

  bool lead_round(Query* query) {
    return std::ranges::all_of(definition::relations_in(query), [&](RangeTblEntry* entry) {
      const Oid relation = entry->relid;
      if (!goes_with(relation, dropped_)) return true;
      const pg::TableName name = pg::name_of(relation);
      if (const auto successor = successors_.find(relation); successor != successors_.end()) {
        detour.substitutions.push_back({name, pg::name_of(successor->second)});
        return true;
      }
      // A view that has been renamed is not inlined, since we could not tell which of its two names
      // its replacement will have.
      if (relation == dropped_ || binding_.name_of(relation).value_or(name) != name ||
          catalog::sources::of_table(relation))
        return false;
      detour.inlined.push_back(name);
      write_out_view(entry);
      return lead_round(entry->subquery);
    });
  }

  Detour detour;

 private:
  Oid dropped_;
  catalog::Binding binding_;
  const Successors& successors_;
};

}  // namespace

bool goes_with(Oid relation, Oid dropped) {
  pg::call(check_stack_depth);
  if (relation == dropped) return true;
  Query* query = is_view(relation) ? definition::query_of_view(relation) : nullptr;
  return query != nullptr &&
         std::ranges::any_of(definition::relations_in(query), [&](const RangeTblEntry* entry) {
           return goes_with(entry->relid, dropped);
         });
}

std::string Substitution::applied_to(std::string text) const {
  if (replaced == replacement) return text;
  const std::string old_name = replaced.sql();
  for (const RangeVar* name : qualified_names_in(text)) {
    if (pg::TableName{name->schemaname, name->relname} != replaced ||
        text.compare(name->location, old_name.size(), old_name) != 0)
      continue;
    // References to the table's columns are still qualified by the old name, so it becomes an
    // alias.
    const std::string alias = name->alias == nullptr ? " " + pg::quoted(replaced.name) : "";
    text.replace(name->location, old_name.size(), replacement.sql() + alias);
  }
  return text;
}

// The alias is matched by its prefix, because the server numbers a second use, as in "sales_1".
void Substitution::remove_alias(Query* query) const {
  if (replaced == replacement) return;
  const Oid relation = pg::find_table(replacement);
  for (RangeTblEntry* entry : definition::relations_in(query)) {
    if (entry->relid != relation || entry->alias == nullptr || entry->alias->colnames != NIL ||
        !std::string_view{entry->alias->aliasname}.starts_with(replaced.name))
      continue;
    entry->alias = nullptr;
    entry->eref->aliasname = pg::call(pstrdup, replacement.name.c_str());
  }
}

bool may_read_unasked(const catalog::Mart& mart, const catalog::Binding& binding, Oid relation) {
  const Oid owner = pg::owner_of(relation);
  return pg::owns(owner, mart.table) ||
         std::ranges::any_of(binding.relations, [&](const catalog::BoundRelation& bound) {
           return bound.oid == relation || pg::call(has_privs_of_role, owner, bound.owner);
         });
}

Successors successors_in(const catalog::Mart& mart) {
  const catalog::Binding binding = catalog::bindings::of_mart(mart.id);
  Successors successors;
  for (const catalog::BoundRelation& bound : binding.relations) {
    const Oid holder = pg::find_table(bound.name);
    if (OidIsValid(holder) && holder != bound.oid && may_read_unasked(mart, binding, holder))
      successors.emplace(bound.oid, holder);
  }
  return successors;
}

std::optional<Detour> detour_round(Oid dropped, const catalog::Mart& mart,
                                   const Successors& successors) {
  Query* query = definition::load(mart.id);
  DetourFinder finder{dropped, mart, successors};
  if (query == nullptr || !finder.lead_round(query)) return std::nullopt;
  finder.detour.columns = columns_named_by(query);
  if (!finder.detour.inlined.empty()) {
    const pg::AsRole as_owner{pg::owner_of(mart.table), mart.config.time_zone};
    finder.detour.query =
        definition::text_of(definition::made_explicit(query, analysis::LostOperators::keep).query,
                            mart.config.time_zone);
  }
  return std::move(finder.detour);
}

std::vector<pg::TableName> relations_named_in(const std::string& text) {
  const pg::SettingScope reading;
  pg::SettingScope::pin_syntax();
  std::vector<pg::TableName> names;
  for (const RangeVar* name : qualified_names_in(text))
    names.push_back({name->schemaname, name->relname});
  return names;
}

}  // namespace late_arrival::mart
