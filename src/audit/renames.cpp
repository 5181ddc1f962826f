#include "audit/renames.hpp"

#include <algorithm>

#include "catalog/store.hpp"

namespace late_arrival::audit {

void rename_members(pg::JsonMembers& members, pg::Value renames) {
  for (const auto& step : pg::members_of(renames)) {
    const JsonbValue to = step.second;
    const auto has_old_name = [&](const auto& member) { return member.first == step.first; };
    if (to.type == jbvString) {
      const std::string name{pg::string_in(to)};
      const bool has_figure = std::ranges::any_of(members, [&](const auto& member) {
        return has_old_name(member) && member.second.type != jbvNull;
      });
      const auto has_new_name = [&](const auto& member) { return member.first == name; };
      if (has_figure) {
        std::erase_if(members, has_new_name);
      } else if (std::ranges::any_of(members, has_new_name)) {
        std::erase_if(members, has_old_name);
      }
      const auto member = std::ranges::find_if(members, has_old_name);
      if (member != members.end()) member->first = name;
      continue;
    }
    const auto member = std::ranges::find_if(members, has_old_name);
    if (member == members.end() || member->second.type != jbvString) continue;
    const JsonbValue label = pg::member_of(pg::json_of(to), pg::string_in(member->second));
    if (label.type == jbvString) member->second = label;
  }
}

Renames::Renames(TableId mart, const pg::HeldSnapshot& snapshot) {
  if (catalog::store::awaits_update()) return;
  for (const pg::Row& row : catalog::store::run_at(
           snapshot, "SELECT run_id, renames FROM renaming WHERE mart_id = $1 ORDER BY 1", mart)) {
    steps_.emplace_back(row.get<RunId>(0), row.get<pg::Value>(1));
  }
}

void Renames::bring_up_to_date(pg::JsonMembers& members, RunId recorded_by) const {
  for (const auto& [run, renames] : steps_) {
    if (run > recorded_by) rename_members(members, renames);
  }
}

bool Renames::has(std::string_view old_name, std::string_view new_name) const {
  return std::ranges::any_of(steps_, [&](const auto& step) {
    return pg::json_equal(pg::member_of(step.second, old_name), pg::json_string(new_name));
  });
}

SQL_FUNCTION(renamed) {
  const pg::Value object{JSONBOID, call.required<pg::Value>(0).datum, false};
  const auto steps = call.required<std::vector<pg::Value>>(1);
  if (steps.empty()) return object.datum;
  pg::JsonMembers members = pg::members_of(object);
  for (const pg::Value renames : steps) rename_members(members, renames);
  return pg::object_of(members).datum;
}

}  // namespace late_arrival::audit
