#include "delta/term.hpp"

#include <algorithm>

#include "analysis/joins.hpp"
#include "analysis/linearity.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::delta {

const char* name_of_input(std::size_t input) { return pg::lasting(fmt::format("input_{}", input)); }

Term::Term(const Context& context, std::size_t changed, std::set<std::size_t> past, DateSet dates)
    : context_{context},
      layer_{context.layer},
      changed_{changed},
      past_{std::move(past)},
      dates_{std::move(dates)} {
  for (std::size_t i = 0; i < layer_.inputs().size(); ++i) {
    if (i != changed && layer_.can_meet(changed, i)) others_.insert(i);
  }
}

void Term::select(const SideHandler& on_row) {
  const auto as = [&](Side side) {
    return [&, side](TupleTableSlot& row) {
      if (dates_.contains(layer_.date_of(row))) on_row(side, row);
    };
  };
  if (is_linear()) {
    const mart::ChangedRows& changes = *context_.sources[changed_].changes();
    const mart::ScanRows source{context_.sources[changed_], {}, context_.budget};
    auto runs = static_cast<int>(
        std::ranges::count_if(mart::kSides, [&](Side side) { return changes.on(side); }));
    for (const Side side : mart::kSides) {
      const pg::NamedRows* rows = changes.on(side);
      if (rows == nullptr) continue;
      // Apply the query's conditions to the changed rows first, so that the planner knows how many
      // it has to join.
      const pg::NamedRows chosen{rows->name(), changes.columns()};
      if (!others_.empty() && source.choose_changed(side, chosen)) rows = &chosen;
      if (rows->size() > 0) run(rows, runs, as(side));
      --runs;
    }
    return;
  }

  // The layer is not linear in the input: dQ = Q(anchor, input as it is) - Q(anchor, as it was).
  anchor_ = context_.anchors().limits_for(changed_, context_.sources, context_.budget);
  if (anchor_.empty() || context_.budget.is_spent()) return;
  const bool is_part = layer_.inputs()[changed_].part.has_value();
  run(is_part ? &rows_of(changed_).present() : nullptr, 2, as(Side::added));
  if (!context_.budget.is_spent()) run(&rows_of(changed_).past(), 1, as(Side::removed));
}

// Whether the planner would read all of the input although few of its rows can match, so that we
// must add a condition on its keys.  In a plain join with the changed rows it needs no help.
bool Term::is_hidden(std::size_t input) {
  if (is_linear() && layer_.inputs()[input].scan.query == layer_.inputs()[changed_].scan.query)
    return false;
  const analysis::KeyJoin* join = routes().join_of(input);
  return join != nullptr && join->is_hidden;
}

// The routes of joins to each input.  They start from the inputs of which the term reads few rows
// or none: the changed rows, the anchor, and other branches of a UNION ALL.
const analysis::Routes& Term::routes() {
  if (!routes_) {
    std::vector<bool> ends;
    for (std::size_t i = 0; i < layer_.inputs().size(); ++i)
      ends.push_back(anchor_.contains(i) || (i == changed_ ? is_linear() : !others_.contains(i)));
    routes_.emplace(context_.anchors().graph(), ends, analysis::Direction::forward);
  }
  return *routes_;
}

mart::ScanRows& Term::rows_of(std::size_t input) {
  if (const auto known = rows_.find(input); known != rows_.end()) return known->second;
  pg::call(check_stack_depth);
  mart::Limits limits = anchor_.contains(input) ? anchor_.at(input) : mart::Limits{};
  if (const analysis::KeyJoin* join = routes().join_of(input)) add_keys(*join, limits);
  add_dates(input, limits);
  return rows_
      .try_emplace(input, context_.sources[input], std::move(limits), context_.budget,
                   name_of_input(input))
      .first->second;
}

void Term::add_dates(std::size_t input, mart::Limits& limits) const {
  const Input& own = layer_.inputs()[input];
  if (!own.dating || dates_.is_everything()) return;
  if (own.part) {
    limits.days = own.dating->map.preimage(dates_);
  } else if (!is_linear() || limits.keys.empty()) {
    limits.on_dates = analysis::moved_to_entry(
        layer_.leaves()[input].condition_for(dates_, layer_.plan().shape().zone()), 1);
  }
}

void Term::add_keys(const analysis::KeyJoin& join, mart::Limits& limits) {
  const auto keys =
      std::make_shared<mart::KeySet>(join.looked_up.columns, mart::KeySet::Nulls::match_nothing);
  const pg::RowHandler add = [&](TupleTableSlot& row) { keys->add(pg::values_of(row)); };
  for (const auto& [scan, columns] : join.referring) {
    if (scan == changed_ && is_linear()) {
      mart::ScanRows{context_.sources[scan], {}, context_.budget}.select_changed(columns, add);
    } else if (scan == changed_ || others_.contains(scan)) {
      rows_of(scan).select_past_and_present(columns, add);
    }
  }
  if (!keys->is_overfull()) limits.keys.push_back(keys);
}

// Without `changed_rows` it reads the changed table itself.
void Term::run(const pg::NamedRows* changed_rows, int runs_left, const pg::RowHandler& on_row) {
  Query* query = pg::copy_of(layer_.query());
  const std::vector<analysis::TableReference> scans = analysis::inputs_of(query);
  pg::RowSets named_rows;
  const auto read = [&](std::size_t input, const pg::NamedRows& rows) {
    *entry_of(scans[input]) = *pg::entry_for(rows);
    named_rows.push_back(&rows);
  };
  const auto require = [&](std::size_t input, Node* condition) {
    const analysis::TableReference& scan = scans[input];
    if (condition == nullptr) return;
    analysis::restrict_entry(scan.query, scan.entry,
                             analysis::moved_to_entry(condition, scan.entry));
  };
  const auto limit = [&](std::size_t input) {
    if (anchor_.contains(input) || is_hidden(input))
      require(input, rows_of(input).limits().condition());
  };

  for (const std::size_t input : others_) {
    if (context_.budget.is_spent()) return;
    if (past_.contains(input)) {
      read(input, rows_of(input).past());
      continue;
    }
    if (layer_.inputs()[input].part) read(input, rows_of(input).present());
    limit(input);
  }
  if (changed_rows != nullptr) read(changed_, *changed_rows);
  if (!is_linear()) limit(changed_);
  analysis::keep_branches_with(query, entry_of(scans[changed_]));
  context_.budget.run(query, on_row, named_rows, runs_left);
}

}  // namespace late_arrival::delta
