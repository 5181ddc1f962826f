#include "delta/recompute.hpp"

#include <algorithm>

#include "catalog/settings.hpp"
#include "delta/posting.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::delta {
namespace {

// Testing a row costs about half of what hashing it into a group does, and a tenth of sorting it.
constexpr double kShareWorthTesting = 0.3;
constexpr double kShareWorthTestingBeforeSort = 0.8;
constexpr std::int64_t kMaxTouchedGroups = 100'000;

bool sorts_rows(const analysis::Aggregation& aggregation) {
  return std::ranges::any_of(pg::all_nodes(aggregation.grouping->targetList), [](const Node* node) {
    const Aggref* aggregate = NODE_AS(Aggref, node);
    return aggregate != nullptr && (aggregate->aggdistinct != NIL || aggregate->aggorder != NIL);
  });
}

// A query that we derive may fail where the mart's own does not: on a row that has since been
// corrected, or by meeting a row before the condition that keeps it out.  If the fault is real, the
// mart's own query reports it.
bool succeeds(const mart::MartPlan& plan, const std::function<void()>& shortcut) {
  const std::optional<pg::Error> error = pg::attempt(shortcut);
  if (!error) return true;
  pg::report(DEBUG1, "rebuilding the pending dates",
             plan.errors().are_shown() ? error->summary() : "");
  return false;
}

}  // namespace

Recomputation::Recomputation(const mart::MartPlan& plan, const mart::PendingWork& work,
                             const pg::HeldSnapshot& snapshot)
    : plan_{plan},
      work_{work},
      snapshot_{snapshot},
      aggregation_{analysis::aggregation_of(plan.query())} {
  if (aggregation_) linear_leaves_ = linear_leaves(plan, *aggregation_);
}

void Recomputation::compute(const DateSet& dates, const DateSet& settled,
                            const mart::RowsByDate& published, const pg::RowHandler& on_row) {
  if (dates.empty()) return;
  method_ = "rebuild";
  std::optional<SubtotalPlan> subtotal_plan;
  if (aggregation_ && !linear_leaves_.empty()) {
    // The queries that we derive leave out some of what the mart's own reads.
    const pg::AsRole role = plan_.as_owner();
    pg::require_privileges(plan_.query());
    subtotal_plan = SubtotalPlan::of(*aggregation_, plan_.shape());
  }

  const std::optional<StoredLayout> stored = stored_layout(plan_.mart().id, snapshot_);
  if (subtotal_plan && compute_by_subtotals(*subtotal_plan, dates, stored, on_row)) return;
  if (stored) forget_subtotals(plan_.mart().id);
  compute_touched_groups(dates.intersection(settled), published, on_row);
  plan_.compute(dates.without(narrowed_), snapshot_, on_row);
}

void Recomputation::with_changes(const std::function<void(const ChangedRows&)>& step) const {
  const std::optional<std::size_t> leaf = changed_leaf(plan_, work_, linear_leaves_);
  if (!leaf || catalog::settings::force_rebuild) return;
  succeeds(plan_, [&] {
    const ChangedRows changes{plan_, *leaf, work_, snapshot_};
    if (!changes.dates().empty()) step(changes);
  });
}

bool Recomputation::give_all_or_none(const std::function<void(const pg::RowHandler&)>& select,
                                     const pg::RowHandler& on_row) const {
  const auto& columns = plan_.shape().columns();
  const pg::NamedRows rows{"rows", std::vector<pg::Column>{columns.begin(), columns.end()}};
  const pg::AsRole role = plan_.as_owner();
  if (!succeeds(plan_,
                [&] { select([&](TupleTableSlot& row) { rows.add_row(pg::values_of(row)); }); })) {
    return false;
  }
  rows.for_each(on_row);
  return true;
}

bool Recomputation::compute_by_subtotals(const SubtotalPlan& subtotal_plan, const DateSet& dates,
                                         const std::optional<StoredLayout>& stored,
                                         const pg::RowHandler& on_row) {
  const Subtotals subtotals{plan_, subtotal_plan};
  const pg::NamedRows posted_groups{"groups", subtotal_plan.columns()};
  DateSet posted;
  const bool is_readable = stored && stored->layout == subtotal_plan.layout();
  if (is_readable) {
    with_changes([&](const ChangedRows& changes) {
      DateSet known = dates.intersection(changes.dates());
      if (!stored->has_every_date) known = subtotals.stored_among(known, snapshot_);
      posted = post(changes, subtotal_plan, subtotals, known, snapshot_, posted_groups);
    });
  }

  const DateSet rebuilt = dates.without(posted);
  const pg::NamedRows rebuilt_groups{"groups", subtotal_plan.columns()};
  const auto select = [&](const pg::RowHandler& keep) {
    if (!posted.empty()) {
      plan_.select(subtotal_plan.rows_query(posted_groups), posted, snapshot_, keep,
                   &posted_groups);
    }
    if (rebuilt.empty()) return;
    Query* query = subtotal_plan.groups_query();
    plan_.restrict_to(query, rebuilt);
    pg::run_select(query, snapshot_.get(), [&](TupleTableSlot& group) {
      if (rebuilt.contains(subtotals.date_of(group))) rebuilt_groups.add_row(pg::values_of(group));
    });
    plan_.select(subtotal_plan.rows_query(rebuilt_groups), rebuilt, snapshot_, keep,
                 &rebuilt_groups);
  };
  if (!give_all_or_none(select, on_row)) return false;

  if (work_.dates.is_everything() || !is_readable) {
    subtotals.start_afresh(work_.dates.is_everything());
  } else {
    subtotals.remove(dates);
  }
  if (!posted.empty()) subtotals.add(posted_groups, posted);
  if (!rebuilt.empty()) subtotals.add(rebuilt_groups, rebuilt);
  if (!posted.empty()) method_ = rebuilt.empty() ? "delta" : "mixed";
  return true;
}

void Recomputation::compute_touched_groups(const DateSet& dates, const mart::RowsByDate& published,
                                           const pg::RowHandler& on_row) {
  if (!aggregation_) return;
  TouchedGroups& groups = groups_.emplace(plan_, *aggregation_);
  const double share =
      sorts_rows(*aggregation_) ? kShareWorthTestingBeforeSort : kShareWorthTesting;
  with_changes([&](const ChangedRows& changes) {
    const DateSet known = dates.intersection(changes.dates());
    double rows = 0;
    for (const auto& [date, counts] : published) {
      if (known.contains(date)) rows += static_cast<double>(counts.published);
    }
    const auto limit = std::min(static_cast<std::int64_t>(rows * share), kMaxTouchedGroups);
    if (limit > 0 && groups.collect(changes, limit)) narrowed_ = known;
  });
  if (narrowed_.empty()) return;

  Query* query = groups.query();
  plan_.restrict_to(query, narrowed_);
  const auto select = [&](const pg::RowHandler& keep) {
    plan_.select(query, narrowed_, snapshot_, keep);
  };
  if (!give_all_or_none(select, on_row)) narrowed_ = {};
}

bool Recomputation::covers(const TupleTableSlot& mart_row) const {
  return !groups_ || !narrowed_.contains(plan_.shape().date_of(mart_row)) ||
         groups_->contains(mart_row);
}

}  // namespace late_arrival::delta
