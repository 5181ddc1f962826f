#include "mart/meaning.hpp"

#include <algorithm>

#include "catalog/bindings.hpp"
#include "catalog/stand_ins.hpp"
#include "catalog/store.hpp"
#include "journal/journal.hpp"
#include "mart/definition.hpp"
#include "mart/named_columns.hpp"
#include "mart/plan.hpp"
#include "pg/nodes.hpp"
#include "pg/sha256.hpp"

namespace late_arrival::mart {
namespace {

std::string signature_of(const std::vector<pg::TableColumn>& columns) {
  return join(columns, ", ", [](const pg::TableColumn& column) {
    return fmt::format("{} {} {} {} {}", column.number, pg::quoted(column.name), column.type,
                       column.typmod, column.collation);
  });
}

// Makes the table print as its id.  The entry is disguised as a WITH query, because the server
// prints the name of one without looking it up.
void name_by_id(RangeTblEntry* entry) {
  const std::optional<Input> input = input_for(entry->relid);
  const std::string name = input && input->table == entry->relid
                               ? fmt::format("id {}", static_cast<int>(input->id))
                               : fmt::format("oid {}", entry->relid);
  const pg::OpenTable table{entry->relid, NoLock};
  List* names = entry->eref->colnames;
  entry->ctename = pg::call(pstrdup, (entry->inh ? name : "only " + name).c_str());
  entry->rtekind = RTE_CTE;
  for (const pg::TableColumn& column : table.columns()) {
    if (column.number <= list_length(names))
      list_nth_node(String, names, column.number - 1)->sval =
          pg::call(pstrdup, column.name.c_str());
  }
}

// The query's text without the name of any table or view, or any alias that a replacement would
// change.
std::string anonymous_text_of(const catalog::Mart& mart) {
  Query* query = pg::rewrite(definition::load(mart.id));
  for (const auto& [entry, depth] : pg::all_entries(query)) {
    if (!entry->inFromCl) continue;
    if (entry->rtekind == RTE_RELATION) name_by_id(entry);
    if (entry->rtekind == RTE_CTE || entry->rtekind == RTE_SUBQUERY)
      entry->alias = pg::call(makeAlias, "t", entry->eref->colnames);
  }
  return definition::text_of(query, mart.config.time_zone);
}

std::string meaning_of(const catalog::Mart& mart, const std::vector<definition::Object>& used) {
  const MartPlan plan{mart};
  const pg::AsRole role = plan.as_owner();
  const catalog::MartConfig& config = mart.config;
  pg::Sha256 hash;
  const auto add = [&](const std::string& part) { hash.add({part.c_str(), part.size() + 1}); };

  add(anonymous_text_of(mart));
  for (const Leaf& leaf : plan.leaves()) {
    const WantedColumns* read = plan.columns_read(leaf);
    add(signature_of(read != nullptr ? read->all
                                     : pg::OpenTable{leaf.scan.table, NoLock}.columns()));
  }
  // Functions and types count by OID: one that has taken another's name is a different one.
  for (const definition::Object& object : used) {
    if (object.catalog != RelationRelationId) add(fmt::format("{} {}", object.catalog, object.oid));
  }
  add(signature_of(pg::OpenTable{mart.table, NoLock}.columns()));
  add(fmt::format("{} {} {}", mart.table, config.time_zone,
                  static_cast<int>(config.date_encoding)));
  add(config.date_column.value_or(""));
  add(config.refreshed_column.value_or(""));
  add(pg::quoted_list(config.grain));
  return pg::in_hex(hash.finish());
}

// The relations that keep their earlier names in the binding.  A relation that a new or replaced
// view reads does not.  If "sales" was renamed to "sales_2024" and a view then says "sales_2024
// UNION ALL sales", its author means both tables, and the new one is no replacement.
std::vector<catalog::BoundRelation> not_named_anew(const catalog::Binding& before,
                                                   const std::vector<definition::Object>& used,
                                                   Oid replaced_view) {
  std::vector<catalog::BoundRelation> known = before.relations;
  for (const auto& [catalog, oid] : used) {
    if (known.empty() || catalog != RelationRelationId ||
        pg::call(get_rel_relkind, oid) != RELKIND_VIEW ||
        (oid != replaced_view &&
         std::ranges::count(before.relations, oid, &catalog::BoundRelation::oid) > 0))
      continue;
    for (const RangeTblEntry* entry : definition::relations_in(definition::query_of_view(oid)))
      std::erase_if(known,
                    [&](const catalog::BoundRelation& it) { return it.oid == entry->relid; });
  }
  return known;
}

// Saves the mart's binding.  Returns true if the mart has a definition whose meaning is unchanged.
bool record_binding(const catalog::Mart& mart, const catalog::Binding& before,
                    Oid replaced_view = InvalidOid) {
  const Query* query = catalog::store::awaits_update() ? nullptr : definition::load(mart.id);
  if (query == nullptr) return false;
  catalog::Binding binding;
  binding.columns = catalog::stand_ins::of_mart(mart.id) ? before.columns : columns_named_by(query);
  for (const pg::Column& column : definition::columns_of(query))
    binding.outputs.push_back(definition::described(column));

  const std::vector<definition::Object> used = definition::objects_used_by(mart.id);
  const std::vector<catalog::BoundRelation> known = not_named_anew(before, used, replaced_view);
  for (const auto& [catalog, oid] : used) {
    if (catalog != RelationRelationId) continue;
    const auto earlier = std::ranges::find(known, oid, &catalog::BoundRelation::oid);
    binding.relations.push_back(
        {oid, earlier != known.end() ? earlier->name : pg::name_of(oid), pg::owner_of(oid)});
  }
  // A broken mart has no meaning.
  pg::attempt([&] { binding.meaning = meaning_of(mart, used); });
  catalog::bindings::save(mart.id, binding);
  return binding.meaning && binding.meaning == before.meaning;
}

}  // namespace

void follow_meaning(const catalog::Mart& mart, Oid replaced_view) {
  if (!record_binding(mart, catalog::bindings::of_mart(mart.id), replaced_view))
    journal::touch_mart(mart.id, ChangeKind::definition);
}

void refresh_binding(TableId mart) {
  if (const std::optional<catalog::Mart> found = catalog::marts::find(mart))
    record_binding(*found, catalog::bindings::of_mart(mart));
}

void confirm_binding(const catalog::Mart& mart) { record_binding(mart, {}); }

void forget_meaning(TableId mart) {
  catalog::Binding binding = catalog::bindings::of_mart(mart);
  binding.meaning.reset();
  catalog::bindings::save(mart, binding);
}

}  // namespace late_arrival::mart
