// Stating control totals: expect().

#include <algorithm>

#include "catalog/installation.hpp"
#include "finality/rules.hpp"
#include "finality/stored_totals.hpp"
#include "journal/journal.hpp"
#include "pg/query.hpp"

namespace late_arrival::finality {
namespace {

using Members = std::vector<std::pair<std::string, JsonbValue>>;

class Arguments {
 public:
  explicit Arguments(const mart::MartPlan& plan) : plan_{plan}, shape_{plan.shape()} {}

  // The object with the columns' own names.  Each value is a number, for a numeric measure.
  [[nodiscard]] pg::Value figures(pg::Value given, const char* argument) const {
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

  // The object as a run would write those columns of a row, so that the two compare equal.
  [[nodiscard]] pg::Value scope(pg::Value given) const {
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
      const auto typed =
          pg::execute({cast.c_str()}, std::array{single.finish()}).scalar<pg::Value>();
      object.add(column.name, shape_.encoder(position).encode(typed, shape_.zone()));
    }
    return object.finish();
  }

  void require_tolerances_fit(pg::Value totals, pg::Value tolerance) const {
    const Members stated = members(totals, "totals");
    if (stated.empty())
      throw invalid("totals").hint("Name at least one column, or pass NULL to remove them.");
    for (const auto& [name, value] : members(tolerance, "tolerance")) {
      const bool is_negative = pg::call([number = value.val.numeric] {
        return DatumGetBool(DirectFunctionCall2(numeric_lt, NumericGetDatum(number),
                                                NumericGetDatum(int64_to_numeric(0))));
      });
      if (std::ranges::count(stated, name, &Members::value_type::first) > 0 && !is_negative)
        continue;
      throw invalid("tolerance")
          .detail(fmt::format(
              "\"{}\" must be one of the totals, and its tolerance must not be negative.", name))
          .hint(R"(Write it as in '{"revenue": 0.01}'.)");
    }
  }

 private:
  [[nodiscard]] pg::Error invalid(const char* argument) const {
    return {ERRCODE_INVALID_PARAMETER_VALUE,
            fmt::format("invalid {} for mart \"{}\"", argument, plan_.mart().name)};
  }

  [[nodiscard]] Members members(pg::Value object, const char* argument) const {
    if (std::optional<Members> found = pg::json_members(object)) return *std::move(found);
    throw invalid(argument).hint("Give a JSON object whose keys are columns of the mart.");
  }

  [[nodiscard]] int position_of(const std::string& name) const {
    return static_cast<int>(pg::match_name(name, pg::names_of(shape_.columns()),
                                           fmt::format("mart \"{}\"", plan_.mart().name)));
  }

  const mart::MartPlan& plan_;
  const mart::Shape& shape_;
};

void require_own_date(const mart::MartPlan& plan, Day date) {
  const Rules rules{plan};
  const auto refuse = [&](const char* why, const std::string& hint) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("mart \"{}\" cannot have a control total for {}", plan.mart().name,
                                pg::to_text(date))}
        .detail(why)
        .hint(hint);
  };
  if (!is_finite(date)) refuse("The date is infinite.", "Undated rows have no control totals.");
  if (rules.is_retired(date))
    refuse("The date is retired.", "Its rows may be gone, so compare with the table.");
  if (const Day own = rules.date_holding(date); own != date) {
    refuse("The day lies within one of its periods.",
           fmt::format("State the total for {}.", pg::to_text(own)));
  }
}

}  // namespace

SQL_FUNCTION(expect) {
  catalog::installation::require_ready("late_arrival.expect()");
  const mart::MartPlan plan{catalog::marts::require_own_dated(call.required<Oid>(0))};
  const TableId mart = plan.mart().id;
  const auto date = call.required<Day>(1);
  const Arguments arguments{plan};
  const pg::Value scope = arguments.scope(call.required<pg::Value>(3));

  if (const std::optional<pg::Value> given = call.optional<pg::Value>(2)) {
    require_own_date(plan, date);
    const pg::Value totals = arguments.figures(*given, "totals");
    const pg::Value tolerance = arguments.figures(call.required<pg::Value>(4), "tolerance");
    arguments.require_tolerances_fit(totals, tolerance);
    save_expectation(mart, {date, scope, totals, tolerance});
  } else {
    remove_expectation(mart, date, scope);
  }
  journal::touch_mart(mart, ChangeKind::recheck, DateSet{date});
  return pg::kVoid;
}

}  // namespace late_arrival::finality
