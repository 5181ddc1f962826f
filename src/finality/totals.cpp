#include "finality/totals.hpp"

#include <algorithm>

#include "core/tolerance.hpp"
#include "pg/memory.hpp"
#include "pg/query.hpp"

namespace late_arrival::finality {
namespace {

Numeric zero() { return pg::call(int64_to_numeric, 0); }

bool is_within(Numeric difference, Numeric tolerance) {
  return pg::call([&] {
    const Datum distance = DirectFunctionCall1(numeric_abs, NumericGetDatum(difference));
    return DatumGetBool(DirectFunctionCall2(numeric_le, distance, NumericGetDatum(tolerance)));
  });
}

}  // namespace

Totals::Totals(const mart::MartPlan& plan, const DateSet& dates, const pg::HeldSnapshot& snapshot)
    : mart_{plan.mart().id}, shape_{plan.shape()} {
  for (const Expectation& stated : load_expectations(plan.mart().id, dates, snapshot)) {
    load(stated.date, stated.scope, stated.totals, stated.tolerance);
  }
}

std::optional<int> Totals::position_of(const std::string& name) const {
  const auto column = std::ranges::find(shape_.columns(), name, &pg::Column::name);
  if (column == shape_.columns().end()) return std::nullopt;
  return static_cast<int>(column - shape_.columns().begin());
}

void Totals::load(Day date, pg::Value scope, pg::Value expected, pg::Value tolerance) {
  Total total{scope, expected, {}};
  for (const auto& [name, value] : pg::members_of(expected)) {
    Figure figure{name, position_of(name), value.val.numeric, zero(), zero()};
    if (figure.position && !shape_.encoder(*figure.position).is_number()) figure.position.reset();
    for (const auto& [tolerated, allowance] : pg::members_of(tolerance)) {
      if (tolerated == name) figure.tolerance = allowance.val.numeric;
    }
    total.figures.push_back(figure);
  }

  std::vector<int> columns;
  for (const auto& [name, value] : pg::members_of(scope)) {
    const std::optional<int> position = position_of(name);
    if (!position) {
      dates_[date].unusable.push_back(total);
      return;
    }
    columns.push_back(*position);
  }
  dates_[date].by_columns[columns].emplace(scope, total);
}

DateSet Totals::dates() const {
  DateSet dates;
  for (const auto& [date, totals] : dates_) dates.add(date);
  return dates;
}

bool Totals::resume_from(Total& total, const CheckedTotal& checked) {
  const auto found = pg::members_of(checked.actual);
  for (Figure& figure : total.figures) {
    const auto same =
        std::ranges::find(found, figure.name, [](const auto& it) { return it.first; });
    // NaN and the infinities are stored as JSON strings.  A row cannot be subtracted from such a
    // sum.
    if (same == found.end() || same->second.type != jbvNumeric) return false;
    figure.actual = pg::add(zero(), same->second.val.numeric);
  }
  return true;
}

DateSet Totals::resume(const DateSet& wanted, const pg::HeldSnapshot& snapshot) {
  const DateSet with_totals = dates().intersection(wanted);
  if (with_totals.empty()) return {};
  std::map<Day, std::map<pg::Value, CheckedTotal, pg::JsonLess>> stored;
  for (const CheckedTotal& checked : load_checked_totals(mart_, with_totals, snapshot)) {
    if (checked.rows_outside) stored[checked.date].emplace(checked.scope, checked);
  }

  DateSet unknown;
  for (auto& [date, totals] : dates_) {
    if (!wanted.contains(date)) continue;
    for (auto& [columns, by_scope] : totals.by_columns) {
      for (auto& [scope, total] : by_scope) {
        const auto checked = stored[date].find(scope);
        if (checked == stored[date].end() || !resume_from(total, checked->second)) {
          unknown.add(date);
        } else {
          totals.rows_outside = *checked->second.rows_outside;
        }
      }
    }
  }
  return unknown;
}

void Totals::restart(const DateSet& dates) {
  for (auto& [date, totals] : dates_) {
    if (!dates.contains(date)) continue;
    totals.rows_outside = 0;
    for (auto& [columns, by_scope] : totals.by_columns) {
      for (auto& [scope, total] : by_scope) {
        for (Figure& figure : total.figures) figure.actual = zero();
      }
    }
  }
}

void Totals::add_to(Total& total, const TupleTableSlot& row, int sign) const {
  for (Figure& figure : total.figures) {
    if (!figure.position) continue;
    Numeric value =
        shape_.encoder(*figure.position).to_numeric(pg::value_of(row, *figure.position));
    const pg::ContextSwitch outliving_the_row{memory_};
    pfree(std::exchange(figure.actual, (sign > 0 ? pg::add : pg::subtract)(figure.actual, value)));
  }
}

void Totals::count(const TupleTableSlot& row, int sign) {
  const BusinessDate date = dates_.empty() ? std::nullopt : shape_.date_of(row);
  const auto totals = date ? dates_.find(*date) : dates_.end();
  if (totals == dates_.end()) return;

  bool is_in_a_scope = false;
  for (auto& [columns, by_scope] : totals->second.by_columns) {
    const auto total = by_scope.find(shape_.object_of(row, columns));
    if (total == by_scope.end()) continue;
    add_to(total->second, row, sign);
    is_in_a_scope = true;
  }
  if (!is_in_a_scope) totals->second.rows_outside += sign;
}

bool Totals::matches(const Total& total) const {
  return std::ranges::all_of(total.figures, [&](const Figure& figure) {
    if (!figure.position) return false;
    return is_within(pg::subtract(figure.actual, figure.expected), figure.tolerance) ||
           (shape_.is_float(*figure.position) &&
            nearly_equal(pg::to_double(figure.actual), pg::to_double(figure.expected),
                         kDoubleTolerance));
  });
}

std::vector<CheckedTotal> Totals::results() const {
  std::vector<CheckedTotal> results;
  for (const auto& [date, totals] : dates_) {
    for (const auto& [columns, by_scope] : totals.by_columns) {
      for (const auto& [scope, total] : by_scope) {
        pg::JsonObject actual;
        for (const Figure& figure : total.figures) {
          if (figure.position) actual.add(figure.name, pg::json_number(figure.actual));
        }
        results.push_back(
            {date, scope, total.expected, actual.finish(), matches(total), totals.rows_outside});
      }
    }
    for (const Total& total : totals.unusable) {
      results.push_back({date, total.scope, total.expected, pg::JsonObject{}.finish(), false});
    }
  }
  return results;
}

bool Totals::is_complete(Day date, std::int32_t expected_scopes) const {
  const auto totals = dates_.find(date);
  if (totals == dates_.end() || totals->second.rows_outside > 0 || !totals->second.unusable.empty())
    return false;
  std::int32_t scopes = 0;
  for (const auto& [columns, by_scope] : totals->second.by_columns) {
    for (const auto& [scope, total] : by_scope) {
      if (!matches(total)) return false;
      ++scopes;
    }
  }
  return scopes >= expected_scopes;
}

}  // namespace late_arrival::finality
