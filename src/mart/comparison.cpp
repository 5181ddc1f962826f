#include "mart/comparison.hpp"

#include "pg/memory.hpp"
#include "pg/query.hpp"

namespace late_arrival::mart {

Comparison::Comparison(const MartPlan& plan, const DateSet& dates, const pg::HeldSnapshot& snapshot,
                       Progress& progress)
    : plan_{plan},
      progress_{progress},
      actual_{pg::collated_for_equality(plan.shape().columns_and({})), plan.shape().keys()},
      published_{pg::collated_for_equality(plan.shape().columns_and_address()),
                 plan.shape().keys()} {
  if (dates.empty()) return;
  progress.begin(Progress::Phase::reading);
  plan.read_table(dates, snapshot,
                  [&](TupleTableSlot& row) { add(published_, row, &RowCounts::published); });
  progress.begin(Progress::Phase::computing);
}

void Comparison::add(pg::Sorter& side, const TupleTableSlot& row, std::int64_t RowCounts::*count) {
  side.add(pg::values_of(row));
  ++(rows_by_date_[plan_.shape().date_of(row)].*count);
  progress_.count_row();
}

const TupleTableSlot* Comparison::next_actual() {
  const TupleTableSlot* row = actual_.next();
  if (row == nullptr || !actual_.repeats_key()) return row;
  throw pg::Error{ERRCODE_UNIQUE_VIOLATION,
                  fmt::format("grain of mart \"{}\" is not unique", plan_.mart().name)}
      .detail(fmt::format("Its query gives more than one row for {}.",
                          pg::json_text(plan_.shape().grain_of(*row))))
      .hint("Pass the columns that identify a row as \"grain\".");
}

void Comparison::for_each_change(const std::function<void(const Change&)>& on_change) {
  progress_.begin(Progress::Phase::comparing);
  const pg::AsRole role = plan_.as_owner();
  const Shape& shape = plan_.shape();
  const pg::ScratchContext scratch;

  const TupleTableSlot* actual = next_actual();
  const TupleTableSlot* published = published_.next();
  while (actual != nullptr || published != nullptr) {
    const pg::ContextSwitch per_row = scratch.fresh();
    int order = actual == nullptr ? 1 : -1;
    if (actual != nullptr && published != nullptr) order = actual_.compare(*actual, *published);

    Change change{{}, order >= 0 ? published : nullptr, order <= 0 ? actual : nullptr};
    if (order != 0 || !shape.same_measures(*published, *actual)) {
      change.date = shape.date_of(change.either());
      on_change(change);
    }
    if (order <= 0) actual = next_actual();
    if (order >= 0) published = published_.next();
    progress_.count_row();
  }
}

}  // namespace late_arrival::mart
