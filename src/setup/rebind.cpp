#include "setup/rebind.hpp"

#include <algorithm>

#include "catalog/given_queries.hpp"
#include "catalog/locks.hpp"
#include "catalog/stand_ins.hpp"
#include "journal/journal.hpp"
#include "mart/definition.hpp"
#include "mart/health.hpp"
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

// The text that the server would write back for it now.
std::string stored_form_of(const catalog::GivenQuery& given, const catalog::Mart& mart) {
  const pg::AsRole role = as_owner_of(mart);
  pg::SettingScope::set("search_path", given.search_path.c_str());
  return mart::definition::text_of(mart::definition::parse(given.text, mart.name),
                                   mart.config.time_zone);
}

// The texts of a mart: its own query, and the one that runs in its place, if any.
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
    substitutions_ = detour.substitutions;
    for (const mart::Substitution& substitution : substitutions_) {
      mart_.config.query = substitution.applied_to(mart_.config.query);
      if (stand_in_) stand_in_->query = substitution.applied_to(stand_in_->query);
    }
  }

  void leave_stand_in() { stand_in_.reset(); }
  void use_given_text() {
    if (!stand_in_) given_ = catalog::given_queries::of_mart(mart_.id);
  }

  // Gives why it failed, if it did.  The mart must not then go on reading what was replaced.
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

  // A table that has taken over an input's history was checked when it did.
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

  void bind_text() const {
    catalog::Mart mart = mart_;
    if (given_) mart.config.query = stored_form_of(*given_, mart);
    const std::string text = stand_in_ ? stand_in_->query : mart.config.query;
    require_trusted(text);
    Query* query = nullptr;
    std::vector<mart::Leaf> leaves;
    {
      const pg::AsRole role = as_owner_of(mart_);
      query = parse(text);
      Query* expanded = mart::expand(query, mart.name, mart::any_day).query;
      leaves = mart::leaves_of(expanded);
      mart.config.date_encoding = date_encoding_of(mart.config, expanded, leaves);
      mart.config.time_zone = time_zone_of(leaves);
      // Beside a stand-in, the mart's own text can be tidied only while its views are still there.
      pg::attempt([&] {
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
  std::optional<catalog::GivenQuery> given_;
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

// A table that is dropped and made again may still be empty, so its marts wait for a set-up call.
bool has_all_inputs(TableId mart) {
  return std::ranges::all_of(catalog::marts::inputs_of(mart), [](TableId input) {
    return OidIsValid(catalog::tables::oid_of(input));
  });
}

// Whether the relation is the last that the mart was waiting for.
bool completes(const catalog::Mart& mart, const pg::TableName& arrived) {
  std::vector<pg::TableName> wanted = mart::relations_named_in(mart.config.query);
  if (mart::definition::exists(mart.id)) {
    const std::optional<catalog::StandIn> stand_in = catalog::stand_ins::of_mart(mart.id);
    std::erase_if(wanted, [&](const pg::TableName& name) {
      return !stand_in || std::ranges::count(stand_in->awaited, name.sql()) == 0;
    });
  } else if (!has_all_inputs(mart.id)) {
    return false;
  }
  return std::ranges::count(wanted, arrived) > 0 && exist(wanted);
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
  const mart::Detour by_name{{{replaced.name, catalog::tables::name_of(input)}}, {}, {}};
  for (const TableId id : catalog::marts::readers_of(input)) {
    const std::optional<catalog::Mart> reader = id != except ? locked_mart(id) : std::nullopt;
    if (!reader) continue;
    mart::Successors successors = mart::successors_in(*reader);
    successors[replaced.oid] = catalog::tables::oid_of(input);
    const std::optional<mart::Detour> detour =
        OidIsValid(replaced.oid) ? mart::detour_round(replaced.oid, *reader, successors)
                                 : std::nullopt;
    rebind(id, detour.value_or(by_name));

    // A view in between follows the old table.
    if (std::ranges::count(catalog::marts::inputs_of(id), input) > 0 || detour) continue;
    mart::definition::drop(id);
    mart::alert_if_broken(id);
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

void release_for_retyping(TableId mart) {
  const std::optional<catalog::Mart> found = locked_mart(mart);
  const std::optional<catalog::GivenQuery> given = catalog::given_queries::of_mart(mart);
  if (found && given && !catalog::stand_ins::of_mart(mart)) {
    // A mart that an earlier change of type has broken was checked then.
    bool is_current = catalog::bindings::of_mart(mart).problem.has_value();
    if (!is_current)
      pg::attempt([&] { is_current = stored_form_of(*given, *found) == found->config.query; });
    if (!is_current) catalog::given_queries::save(mart, std::nullopt);
  }
  mart::definition::drop(mart);
}

void rebind_after_retyping(TableId mart) {
  const std::optional<catalog::Mart> found = locked_mart(mart);
  if (!found) return;
  Rebinding rebinding{*found};
  rebinding.use_given_text();
  finish_or_warn(rebinding, *found);
}

void follow_renamed_column(TableId input) {
  for (const TableId id : catalog::marts::readers_of(input)) {
    if (mart::definition::exists(id) || !has_all_inputs(id)) continue;
    if (const std::optional<catalog::Mart> mart = locked_mart(id)) Rebinding{*mart}.finish();
  }
}

void follow_arrival(Oid relation) {
  const pg::TableName name = pg::name_of(relation);
  const std::vector<TableId> standing_in = catalog::stand_ins::marts();
  std::vector<TableId> waiting = catalog::marts::all();
  std::erase_if(waiting, [&](TableId id) {
    if (mart::definition::exists(id) && std::ranges::count(standing_in, id) == 0) return true;
    const std::optional<catalog::Mart> mart = catalog::marts::find(id);
    return !mart || !completes(*mart, name);
  });
  mart::lock_with_marts_above(waiting);

  for (const TableId id : waiting) {
    const std::optional<catalog::Mart> mart = locked_mart(id);
    if (!mart || !completes(*mart, name)) continue;
    Rebinding rebinding{*mart};
    rebinding.leave_stand_in();
    finish_or_warn(rebinding, *mart);
  }
}

}  // namespace late_arrival::setup
