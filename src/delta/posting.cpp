#include "delta/posting.hpp"

#include <numeric>

#include "delta/arithmetic.hpp"
#include "pg/sorter.hpp"

namespace late_arrival::delta {
namespace {

// In the order in which they are applied: a row that went may be one that had just come.
enum class Term : std::int32_t { stored, added, removed };

// Sorts groups, each followed by its Term, on their keys and then on that.
pg::Sorter sorter_of_terms(const SubtotalPlan& subtotal_plan) {
  std::vector<pg::Column> columns = pg::collated_for_equality(subtotal_plan.columns());
  std::vector<int> keys(subtotal_plan.key_count());
  std::iota(keys.begin(), keys.end(), 0);
  keys.push_back(static_cast<int>(columns.size()));
  columns.push_back({"term", INT4OID});
  return {columns, keys};
}

// Gives the dates that have a group whose terms do not settle it.
DateSet total_up(pg::Sorter& terms, const SubtotalPlan& subtotal_plan, const Subtotals& stored,
                 const pg::NamedRows& groups) {
  const std::size_t width = subtotal_plan.columns().size();
  const auto term_of = [&](const TupleTableSlot* row) {
    return pg::from_value<Term>(pg::value_of(*row, static_cast<int>(width)));
  };
  Arithmetic arithmetic{subtotal_plan};
  const pg::ScratchContext scratch;
  DateSet unsettled;
  const TupleTableSlot* row = terms.next();
  while (row != nullptr) {
    const pg::ContextSwitch per_group = scratch.fresh();
    const BusinessDate date = stored.date_of(*row);
    bool is_settled = term_of(row) != Term::removed;
    pg::RowValues group = pg::values_of(*row);
    group.resize(width);
    for (pg::Value& value : group) value = pg::copy_of(value);

    while ((row = terms.next()) != nullptr && terms.repeats_key(subtotal_plan.key_count())) {
      const pg::RowValues term = pg::values_of(*row);
      is_settled = is_settled && (term_of(row) == Term::added ? arithmetic.add(group, term)
                                                              : arithmetic.subtract(group, term));
    }
    if (!is_settled) {
      unsettled.add(date);
    } else if (!arithmetic.is_empty(group)) {
      groups.add_row(group);
    }
  }
  return unsettled;
}

}  // namespace

DateSet post(const ChangedRows& changes, const SubtotalPlan& subtotal_plan, const Subtotals& stored,
             const DateSet& dates, const pg::HeldSnapshot& snapshot, const pg::NamedRows& groups) {
  pg::Sorter terms = sorter_of_terms(subtotal_plan);
  const auto add = [&](pg::RowValues& group, Term term) {
    group.push_back(pg::to_value(term));
    terms.add(group);
  };
  stored.load(dates, snapshot, [&](pg::RowValues& group) { add(group, Term::stored); });
  for (const ChangedRows::Side side : {ChangedRows::Side::added, ChangedRows::Side::removed}) {
    changes.select(subtotal_plan.groups_query(), side, [&](TupleTableSlot& row) {
      if (!dates.contains(stored.date_of(row))) return;
      pg::RowValues group = pg::values_of(row);
      add(group, side == ChangedRows::Side::added ? Term::added : Term::removed);
    });
  }
  return dates.without(total_up(terms, subtotal_plan, stored, groups));
}

}  // namespace late_arrival::delta
