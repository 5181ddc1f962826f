#include "setup/column_renames.hpp"

#include <algorithm>

#include "audit/baselines.hpp"
#include "audit/renames.hpp"
#include "mart/inputs.hpp"
#include "run/alterations.hpp"
#include "shmem/worker_slots.hpp"

namespace late_arrival::setup {

ColumnRenames::ColumnRenames(pg::Value given, const std::vector<std::string>& columns,
                             const std::string& mart) {
  const auto invalid = [&] {
    return pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                     fmt::format("invalid renames for mart \"{}\"", mart)};
  };
  const std::optional<pg::JsonMembers> members = pg::json_members(given);
  if (!members ||
      !std::ranges::all_of(*members, [](const auto& it) { return it.second.type == jbvString; }))
    throw invalid().hint(R"(Write it as in '{"old_name": "new_name"}'.)");
  for (const auto& [old_name, to] : *members) {
    const std::string name{pg::string_in(to)};
    const std::string& new_name =
        columns[pg::match_name(name, columns, fmt::format("the query of mart \"{}\"", mart))];
    if (new_name != old_name) new_by_old_[old_name] = new_name;
  }
  // Refuse chains and swaps (a to b, b to c), and two columns with one new name.  A repeated call
  // could not tell whether such renames had already been done.
  for (const auto& pair : new_by_old_) {
    const auto gives_it = [&](const auto& other) { return other.second == pair.second; };
    if (!new_by_old_.contains(pair.second) && std::ranges::count_if(new_by_old_, gives_it) == 1)
      continue;
    throw invalid()
        .detail(fmt::format("\"{}\" is in two of its pairs.", pair.second))
        .hint("Rename such columns one at a time, with ALTER TABLE.");
  }
}

void ColumnRenames::apply_to_table(Oid table) const {
  for (const auto& [old_name, new_name] : new_by_old_) {
    const auto is_done = [&, &name = new_name] {
      return pg::OpenTable{table, AccessShareLock}.column(name).has_value();
    };
    if (is_done()) continue;
    if (const std::optional<catalog::Mart> mart = catalog::marts::of_table(table)) {
      shmem::stop_jobs(Job::Kind::run, mart->id);
      mart::lock_marts({mart->id});
    }
    if (is_done()) continue;
    const std::string column = pg::OpenTable{table, AccessShareLock}.match_column(old_name).name;
    pg::execute(fmt::format("ALTER TABLE {} RENAME COLUMN {} TO {}", pg::name_of(table).sql(),
                            pg::quoted(column), pg::quoted(new_name)));
  }
}

void ColumnRenames::apply_to_history(TableId mart, Oid replaced) const {
  const audit::Renames recorded{mart, pg::HeldSnapshot::latest()};
  pg::JsonMembers due;
  for (const auto& [old_name, new_name] : new_by_old_) {
    const bool is_due =
        OidIsValid(replaced)
            ? !pg::OpenTable{replaced, AccessShareLock}.column(new_name)
            : !recorded.has(old_name, new_name) && !audit::has_baseline_with(mart, new_name);
    if (is_due) due.emplace_back(old_name, pg::json_string(new_name));
  }
  if (!due.empty()) run::record_renames(mart, pg::object_of(due), "create_mart");
}

std::vector<std::string> ColumnRenames::applied_to(std::vector<std::string> names) const {
  for (const auto& [old_name, new_name] : new_by_old_) {
    if (std::ranges::count(names, new_name) == 0) std::ranges::replace(names, old_name, new_name);
  }
  return names;
}

}  // namespace late_arrival::setup
