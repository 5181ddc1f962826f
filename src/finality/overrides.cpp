#include "finality/overrides.hpp"

#include <algorithm>

#include "core/tolerance.hpp"
#include "finality/date_states.hpp"
#include "mart/additive.hpp"

namespace late_arrival::finality {

OverriddenPart::OverriddenPart(const mart::MartPlan& plan, const Overrides& overrides)
    : plan_{plan}, shape_{plan.shape()}, overrides_{overrides} {
  for (const int at : shape_.measures()) {
    if (std::ranges::count(overrides.new_columns, shape_.columns()[at].name) > 0)
      new_measures_.push_back(at);
  }
  if (overrides.is_cascade) additive_ = mart::additive_measures(plan);
  if (!overrides.is_cascade && new_measures_.empty()) return;
  blend_ = pg::call(MakeSingleTupleTableSlot, pg::describe(shape_.columns_and({})), &TTSOpsVirtual);
  pg::call(ExecStoreAllNullTuple, blend_);
}

std::optional<mart::Change> OverriddenPart::of(const mart::Change& change) {
  if (overrides_.is_cascade) return cascaded(change);
  if (!overrides_.released.contains(change.date)) return filled(change);
  const TupleTableSlot& row = change.keyed();
  return overrides_.scope.contains(shape_.grain_of(row)) ? std::optional{change} : std::nullopt;
}

bool OverriddenPart::only_fills(const mart::Change& change) {
  return filled(change) && shape_.same_measures(*blend_, *change.actual);
}

std::optional<mart::Change> OverriddenPart::filled(const mart::Change& change) {
  if (new_measures_.empty() || change.published == nullptr || change.actual == nullptr)
    return std::nullopt;
  start_from(change);
  for (const int at : new_measures_) {
    if (blend_->tts_isnull[at]) set(at, pg::value_of(*change.actual, at));
  }
  return blended(change);
}

// Say that 100 is published, the query gave 110 before the release underneath, and now gives 135.
// Then 125 is published, and 10 stays held.  An average that moved both times stays held whole.
std::optional<mart::Change> OverriddenPart::cascaded(const mart::Change& change) {
  const TupleTableSlot& row = change.keyed();
  const std::optional<HeldRow> held =
      find_held_row(plan_.mart().id, change.date.value(), shape_.grain_of(row));
  if (!held) return change;

  const pg::Value published = shape_.measures_of(change.published);
  const pg::Value actual = shape_.measures_of(change.actual);
  start_from(change);
  for (const int at : shape_.measures()) {
    const pg::TableColumn& column = shape_.columns()[at];
    const JsonbValue shown = pg::member_of(published, column.name);
    const JsonbValue was = pg::member_of(held->actual, column.name);
    const JsonbValue is = pg::member_of(actual, column.name);
    const auto number = [&](JsonbValue figure) { return shape_.encoder(at).to_numeric(figure); };
    const auto as_double = [&](JsonbValue figure) { return pg::to_double(number(figure)); };
    if (pg::json_equal(was, is) ||
        (shape_.is_float(at) &&
         nearly_equal(as_double(was), as_double(is), shape_.tolerance(at)))) {
      continue;
    }
    if (change.actual != nullptr && pg::json_equal(was, shown)) {
      set(at, pg::value_of(*change.actual, at));
    } else if (std::ranges::count(additive_, at) > 0) {
      Numeric moved = pg::subtract(number(is), number(was));
      set(at, pg::number_as(pg::add(number(shown), moved), column.type, column.typmod));
    }
  }
  const std::optional<mart::Change> part = blended(change);
  if (!part || change.published != nullptr) return part;
  // The row is new to the table.  A sum or count that the release did not change starts at 0, not
  // NULL.
  for (const int at : additive_) {
    const pg::TableColumn& column = shape_.columns()[at];
    if (blend_->tts_isnull[at] && pg::member_of(actual, column.name).type != jbvNull)
      set(at, pg::number_as(pg::parse_number("0"), column.type, column.typmod));
  }
  return part;
}

// Starts the blend as a copy of the published row.  If there is none, it has the keys and NULL
// measures.
void OverriddenPart::start_from(const mart::Change& change) {
  const TupleTableSlot& row = change.keyed();
  for (const int at : shape_.keys()) set(at, pg::value_of(row, at));
  for (const int at : shape_.measures())
    set(at, change.published != nullptr ? pg::value_of(row, at) : pg::Value{});
}

void OverriddenPart::set(int position, pg::Value value) {
  blend_->tts_values[position] = value.datum;
  blend_->tts_isnull[position] = value.is_null;
}

std::optional<mart::Change> OverriddenPart::blended(const mart::Change& change) const {
  const bool has_moved =
      change.published != nullptr
          ? !shape_.same_measures(*change.published, *blend_)
          : std::ranges::any_of(shape_.measures(), [&](int at) { return !blend_->tts_isnull[at]; });
  if (!has_moved) return std::nullopt;
  return mart::Change{change.date, change.published, blend_};
}

}  // namespace late_arrival::finality
