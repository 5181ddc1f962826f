#include "setup/rebind.hpp"

#include <algorithm>
#include <set>

#include "catalog/given_queries.hpp"
#include "catalog/locks.hpp"
#include "catalog/stand_ins.hpp"
#include "journal/journal.hpp"
#include "mart/definition.hpp"
#include "mart/health.hpp"
#include "mart/named_columns.hpp"
#include "setup/column_types.hpp"
#include "setup/define_mart.hpp"
#include "setup/inference.hpp"

namespace late_arrival::setup {
namespace {

bool is_among(const std::string& name, const std::vector<pg::TableName>& names) {
  return std::ranges::count(names, name, &pg::TableName::sql) > 0;
}

pg::AsRole as_owner_of(const catalog::Mart& mart) {
  return {pg::owner_of(mart.table), mart.config.time_zone};
}

std::set<std::string> relations_of(const std::string& text) {
  std::set<std::string> names;
  for (const pg::TableName& name : mart::relations_named_in(text)) names.insert(name.sql());
  return names;
}

// One attempt to bind a mart.  It works on the mart's own query, and on the stand-in that runs in
// its place while some of its views are missing (see catalog/stand_ins.hpp).
class Rebinding {
 public:
  explicit Rebinding(catalog::Mart mart)
      : mart_{std::move(mart)},
        binding_{catalog::bindings::of_mart(mart_.id)},
        stand_in_{catalog::stand_ins::of_mart(mart_.id)} {}

  void take(const mart::Detour& detour) {
    const pg::AsRole role = as_owner_of(mart_);
    if (!detour.inlined.empty()) {
      stand_in_ = {detour.query, stand_in_ ? stand_in_->awaited : std::vector<std::string>{}};
      for (const pg::TableName& name : mart::relations_named_in(mart_.config.query)) {
        if (is_among(name.sql(), detour.inlined)) stand_in_->awaited.push_back(name.sql());
      }
    }
    if (stand_in_) earlier_columns_ = detour.columns;
    substitutions_ = detour.substitutions;
    for (const mart::Substitution& substitution : substitutions_) {
      mart_.config.query = substitution.applied_to(mart_.config.query);
      if (stand_in_) stand_in_->query = substitution.applied_to(stand_in_->query);
    }
  }

  void leave_stand_in() { stand_in_.reset(); }

  // Binds the mart, and returns the reason if that fails.  After a failure the definition is
  // dropped, because the mart must not go on reading the relation that was replaced.
  std::optional<std::string> finish() {
    const std::optional<pg::Error> error = pg::attempt([&] { bind_text(); });
    if (!error) return std::nullopt;
    mart::definition::drop(mart_.id);
    catalog::stand_ins::save(mart_.id, std::nullopt);
    catalog::marts::save(mart_.id, mart_.config);
    binding_.problem = mart::reason_in(*error);
    catalog::bindings::save(mart_.id, binding_);
    return binding_.problem;
  }

 private:
  [[nodiscard]] Query* parse(const std::string& text) const {
    Query* query = mart::definition::parse_stored(text, mart_.name);
    for (const mart::Substitution& substitution : substitutions_) substitution.remove_alias(query);
    return query;
  }

  // The query runs as the mart's owner, so it must not start reading a relation that some other
  // role has put under a name that it uses.  A table that has taken over an input's history is
  // exempt: it was checked when it did.
  void require_trusted(const std::string& text) const {
    const std::vector<TableId> inputs = catalog::marts::inputs_of(mart_.id);
    for (const pg::TableName& name : mart::relations_named_in(text)) {
      const Oid relation = pg::find_table(name);
      if (!OidIsValid(relation) || binding_.relations.empty() ||
          mart::may_read_unasked(mart_, binding_, relation) ||
          std::ranges::count(inputs, catalog::tables::id_of(relation)) > 0)
        continue;
      throw mart::broken(mart_, fmt::format("\"{}\" now belongs to a role that owned none of its "
                                            "tables and views.",
                                            name.name));
    }
  }

  // Parses the query as the user gave it to create_mart() (see catalog/given_queries.hpp).  Returns
  // null unless it reads the same tables, views and columns as the stored text.  It may not after a
  // rename, or when NATURAL JOIN or "*" finds a new column.
  [[nodiscard]] Query* parse_given() const {
    const std::optional<catalog::GivenQuery> given = catalog::given_queries::of_mart(mart_.id);
    if (!given || stand_in_) return nullptr;
    const pg::SettingScope as_given;
    pg::SettingScope::set("search_path", given->search_path.c_str());
    Query* query = mart::definition::parse(given->text, mart_.name);
    const bool is_current =
        relations_of(mart::definition::text_of(query, mart_.config.time_zone)) ==
            relations_of(mart_.config.query) &&
        pg::names_of(mart::columns_named_by(query)) == pg::names_of(earlier_columns_);
    return is_current ? query : nullptr;
  }

  // The stored text is valid as long as the columns that it reads keep their types.  Otherwise,
  // fall back to the text that the user gave.
  [[nodiscard]] Query* read(const std::string& text) const {
    Query* query = nullptr;
    const std::optional<pg::Error> error = pg::attempt([&] {
      query = parse(text);
      if (const auto retyped =
              mart::first_retyped(mart::columns_named_by(query), earlier_columns_)) {
        throw mart::broken(
            mart_,
            fmt::format(
                "Column \"{}\" has another type, which the casts in its stored query may not suit.",
                *retyped));
      }
    });
    if (!error) return query;
    query = nullptr;
    const std::optional<pg::Error> own_error = pg::attempt([&] { query = parse_given(); });
    if (query != nullptr) return query;
    throw pg::Error{own_error.value_or(*error).data()};
  }

  void bind_text() const {
    catalog::Mart mart = mart_;
    const std::string& text = stand_in_ ? stand_in_->query : mart_.config.query;
    require_trusted(text);
    Query* query = nullptr;
    std::vector<mart::Leaf> leaves;
    {
      const pg::AsRole role = as_owner_of(mart_);
      query = read(text);
      Query* expanded = mart::expand(query, mart.name, mart::any_day).query;
      leaves = mart::leaves_of(expanded);
      mart.config.date_encoding = date_encoding_of(mart.config, expanded, leaves);
      mart.config.time_zone = time_zone_of(leaves);
      // Regenerate the stored text.  With a stand-in this fails if the mart's own views are already
      // gone, and the text then stays as it is.  Those views must not stay locked: the mart does
      // not depend on them, so another transaction may be dropping them without the mart's lock.
      pg::attempt_and_undo([&] {
        mart.config.query = mart::definition::text_of(stand_in_ ? parse(mart_.config.query) : query,
                                                      mart.config.time_zone);
      });
    }
    setup::bind(mart, query, mart::tables_of(leaves), stand_in_);
    follow_output_types(mart, mart::definition::columns_of(query), binding_.outputs);
    mart::require_watched(mart::MartPlan{mart});
    if (mart.config.time_zone != mart_.config.time_zone ||
        mart.config.date_encoding != mart_.config.date_encoding)
      rebind_readers(mart.id);
  }

  catalog::Mart mart_;
  catalog::Binding binding_;
  std::optional<catalog::StandIn> stand_in_;
  // The columns, with their types, that the text read when it was last bound.
  std::vector<pg::Column> earlier_columns_ = binding_.columns;
  std::vector<mart::Substitution> substitutions_;
};

std::optional<catalog::Mart> locked_mart(TableId id) {
  catalog::locks::acquire(catalog::locks::Purpose::mart, id);
  std::optional<catalog::Mart> mart = catalog::marts::find(id);
  if (mart && !OidIsValid(mart->table)) mart.reset();
  return mart;
}

void finish_or_warn(Rebinding& rebinding, const catalog::Mart& mart) {
  const std::optional<std::string> problem = rebinding.finish();
  if (!problem) return;
  mart::alert_broken(mart, mart::broken(mart, *problem).summary());
  pg::report(WARNING, fmt::format("could not bind mart \"{}\" again", mart.name), *problem,
             "Call late_arrival.create_mart once everything that it reads is in place.");
}

bool exist(const std::vector<pg::TableName>& names) {
  return std::ranges::all_of(
      names, [](const pg::TableName& name) { return OidIsValid(pg::find_table(name)); });
}

// Whether everything that a mart without a definition reads exists.  A table that was dropped and
// created again does not count, because it may still be empty.  Its marts wait for a set-up call.
bool has_all_it_reads(const catalog::Mart& mart) {
  const auto is_there = [](TableId input) { return OidIsValid(catalog::tables::oid_of(input)); };
  return std::ranges::all_of(catalog::marts::inputs_of(mart.id), is_there) &&
         exist(mart::relations_named_in(mart.config.query));
}

// Whether the mart was waiting for the relation, and now has all it needs.
bool completes(const catalog::Mart& mart, Oid arrived, bool is_replaced) {
  if (!mart::definition::exists(mart.id)) {
    return mart.config.query.find(pg::name_of(arrived).sql()) != std::string::npos &&
           has_all_it_reads(mart);
  }
  const std::optional<catalog::StandIn> stand_in = catalog::stand_ins::of_mart(mart.id);
  std::vector<pg::TableName> awaited = mart::relations_named_in(mart.config.query);
  std::erase_if(awaited, [&](const pg::TableName& name) {
    return !stand_in || std::ranges::count(stand_in->awaited, name.sql()) == 0;
  });
  return exist(awaited) && std::ranges::any_of(awaited, [&](const pg::TableName& name) {
           const Oid view = pg::find_table(name);
           return is_replaced ? mart::goes_with(view, arrived) : view == arrived;
         });
}

}  // namespace

void rebind(TableId mart, const mart::Detour& detour) {
  const std::optional<catalog::Mart> found = locked_mart(mart);
  if (!found) return;
  Rebinding rebinding{*found};
  rebinding.take(detour);
  if (!detour.inlined.empty()) {
    pg::report(NOTICE,
               fmt::format(R"(mart "{}" goes on with a copy of view "{}")", found->name,
                           detour.inlined.front().name),
               "The view reads a table or view that has been replaced.",
               "The mart goes back to it when it is created again.");
  }
  finish_or_warn(rebinding, *found);
}

void rebind_readers(TableId input, const catalog::tables::Predecessor& replaced,
                    std::optional<TableId> except) {
  const Oid successor = catalog::tables::oid_of(input);
  for (const TableId id : catalog::marts::readers_of(input)) {
    const std::optional<catalog::Mart> reader = id != except ? locked_mart(id) : std::nullopt;
    if (!reader) continue;
    if (!OidIsValid(replaced.oid) || !mart::definition::exists(id)) {
      rebind(id, {.substitutions = {{replaced.name, pg::name_of(successor)}}});
      continue;
    }
    mart::Successors successors = mart::successors_in(*reader);
    if (catalog::bindings::of_mart(id).name_of(replaced.oid) != replaced.name)
      successors[replaced.oid] = successor;
    // Without a detour it goes on reading the old table, which is then watched as a joined one.
    rebind(id, mart::detour_round(replaced.oid, *reader, successors).value_or(mart::Detour{}));
  }
}

void rebind_readers(TableId input) {
  for (const TableId id : catalog::marts::readers_of(input)) {
    rebind(id);
    journal::touch_mart(id, ChangeKind::definition);
  }
}

void rebind_undefined_readers(TableId input) {
  for (const TableId id : catalog::marts::readers_of(input)) {
    if (!mart::definition::exists(id)) rebind(id);
  }
}

void rebind_if_possible(TableId mart, Failure failure) {
  if (mart::definition::exists(mart)) return;
  const std::optional<catalog::Mart> found = locked_mart(mart);
  if (!found || !has_all_it_reads(*found)) return;
  Rebinding rebinding{*found};
  rebinding.leave_stand_in();
  if (failure == Failure::warns) return finish_or_warn(rebinding, *found);
  rebinding.finish();
}

void follow_arrival(Oid relation, bool is_replaced) {
  const std::vector<TableId> standing_in = catalog::stand_ins::marts();
  std::vector<TableId> waiting = catalog::marts::all();
  std::erase_if(waiting, [&](TableId id) {
    if (mart::definition::exists(id) && std::ranges::count(standing_in, id) == 0) return true;
    const std::optional<catalog::Mart> mart = catalog::marts::find(id);
    return !mart || !completes(*mart, relation, is_replaced);
  });
  mart::lock_with_marts_above(waiting);

  for (const TableId id : waiting) {
    const std::optional<catalog::Mart> mart = locked_mart(id);
    if (!mart || !completes(*mart, relation, is_replaced)) continue;
    Rebinding rebinding{*mart};
    rebinding.leave_stand_in();
    finish_or_warn(rebinding, *mart);
  }
}

}  // namespace late_arrival::setup
