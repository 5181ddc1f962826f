#include "finality/arguments.hpp"

#include <algorithm>

namespace late_arrival::finality {

Scope Scope::narrowed_to(const std::vector<pg::Value>& grains) const {
  Scope narrower = *this;
  narrower.grains_.emplace(grains.begin(), grains.end());
  return narrower;
}

bool Scope::contains(pg::Value grain) const {
  if (grains_) return grains_->contains(grain);
  return std::ranges::all_of(members_, [&](const auto& member) {
    return pg::json_equal(member.second, pg::member_of(grain, member.first));
  });
}

pg::Value Arguments::figures(pg::Value given, const char* argument) const {
  pg::JsonObject object;
  for (const auto& [name, value] : members(given, argument)) {
    const int position = position_of(name);
    const bool is_measure = std::ranges::count(shape_.measures(), position) > 0;
    if (!is_measure || !shape_.encoder(position).is_number() || value.type != jbvNumeric) {
      throw invalid(argument)
          .detail(fmt::format(
              "\"{}\" must be a numeric column outside the grain, and be given a number.", name))
          .hint(R"(Write it as in '{"revenue": 51650, "n": 20}'.)");
    }
    object.add(shape_.columns()[position].name, value);
  }
  return object.finish();
}

pg::Value Arguments::scope(pg::Value given) const {
  const pg::AsRole role = plan_.as_owner();
  pg::JsonObject object;
  for (const auto& [name, value] : members(given, "scope")) {
    const int position = position_of(name);
    if (std::ranges::count(shape_.keys(), position) == 0) {
      throw invalid("scope")
          .detail(fmt::format("\"{}\" is not part of the grain.", name))
          .hint(fmt::format("Its grain is {}.", pg::quoted_list(plan_.mart().config.grain)));
    }
    const pg::Column& column = shape_.columns()[position];
    const std::string cast = fmt::format("SELECT c FROM jsonb_to_record($1) AS r({})",
                                         pg::column_definition({"c", column.type, -1}));
    pg::JsonObject single;
    single.add("c", value);
    const auto typed = pg::execute({cast.c_str()}, std::array{single.finish()}).scalar<pg::Value>();
    object.add(column.name, shape_.encoder(position).encode(typed, shape_.zone()));
  }
  return object.finish();
}

void Arguments::require_tolerances_fit(pg::Value totals, pg::Value tolerance) const {
  const pg::JsonMembers stated = members(totals, "totals");
  if (stated.empty())
    throw invalid("totals").hint("Name at least one column, or pass NULL to remove them.");
  for (const auto& [name, value] : members(tolerance, "tolerance")) {
    const bool is_negative = pg::call([number = value.val.numeric] {
      return DatumGetBool(DirectFunctionCall2(numeric_lt, NumericGetDatum(number),
                                              NumericGetDatum(int64_to_numeric(0))));
    });
    if (std::ranges::count(stated, name, &pg::JsonMembers::value_type::first) > 0 && !is_negative)
      continue;
    throw invalid("tolerance")
        .detail(fmt::format(
            "\"{}\" must be one of the totals, and its tolerance must not be negative.", name))
        .hint(R"(Write it as in '{"revenue": 0.01}'.)");
  }
}

pg::Error Arguments::invalid(const char* argument) const {
  return {ERRCODE_INVALID_PARAMETER_VALUE,
          fmt::format("invalid {} for mart \"{}\"", argument, plan_.mart().name)};
}

pg::JsonMembers Arguments::members(pg::Value object, const char* argument) const {
  if (std::optional<pg::JsonMembers> found = pg::json_members(object)) return *std::move(found);
  throw invalid(argument).hint("Give a JSON object whose keys are columns of the mart.");
}

int Arguments::position_of(const std::string& name) const {
  return static_cast<int>(pg::match_name(name, pg::names_of(shape_.columns()),
                                         fmt::format("mart \"{}\"", plan_.mart().name)));
}

}  // namespace late_arrival::finality
