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

}  // namespace

Recomputation::Recomputation(const mart::Plan& plan, const mart::PendingWork& work,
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
  std::optional<Ledger> ledger;
  if (aggregation_ && !linear_leaves_.empty()) {
    // The queries that we derive leave out some of what the mart's own reads.
    const pg::AsRole role = plan_.as_owner();
    pg::require_privileges(plan_.query());
    ledger = Ledger::of(*aggregation_, plan_.shape());
  }

  const std::optional<std::string> stored = stored_layout(plan_.mart().id, snapshot_);
  const bool is_stored = ledger && stored == ledger->layout();
  if (ledger && (is_stored || work_.dates.is_everything())) {
    compute_by_ledger(*ledger, dates, is_stored, on_row);
    return;
  }
  if (stored) marts::forget_subtotals(plan_.mart().id);
  compute_touched_groups(dates.intersection(settled), published, on_row);
  plan_.compute(dates.without(narrowed_), snapshot_, on_row);
}

// The query may fail on a row that has since been corrected.  If the fault is still there, the
// rebuild reports it.
void Recomputation::with_changes(const std::function<void(const Changes&)>& step) const {
  const std::optional<std::size_t> leaf = changed_leaf(plan_, work_, linear_leaves_);
  if (!leaf || settings::force_rebuild) return;
  const std::optional<pg::Error> error = pg::attempt([&] {
    const Changes changes{plan_, *leaf, work_, snapshot_};
    if (!changes.dates().empty()) step(changes);
  });
  if (!error) return;
  if (error->is_lock_conflict() || error->sqlstate() == ERRCODE_T_R_SERIALIZATION_FAILURE) {
    throw pg::Error{error->data()};
  }
  pg::report(DEBUG1, "rebuilding the pending dates", error->summary());
}

void Recomputation::compute_by_ledger(const Ledger& ledger, const DateSet& dates, bool is_stored,
                                      const pg::RowHandler& on_row) {
  const Subtotals subtotals{plan_, ledger};
  const pg::NamedRows posted_groups{"groups", ledger.columns()};
  DateSet posted;
  if (is_stored) {
    with_changes([&](const Changes& changes) {
      posted = post(changes, ledger, subtotals, dates.intersection(changes.dates()), snapshot_,
                    posted_groups);
    });
  }

  const DateSet rebuilt = dates.without(posted);
  const pg::NamedRows rebuilt_groups{"groups", ledger.columns()};
  if (!rebuilt.empty()) {
    Query* query = ledger.groups_query();
    plan_.restrict_to(query, rebuilt);
    const pg::AsRole role = plan_.as_owner();
    pg::run_select(query, snapshot_.get(), [&](TupleTableSlot& group) {
      if (rebuilt.contains(subtotals.date_of(group))) rebuilt_groups.add_row(pg::values_of(group));
    });
  }

  if (work_.dates.is_everything()) {
    subtotals.start_afresh();
  } else {
    subtotals.remove(dates);
  }
  const auto keep = [&](const pg::NamedRows& groups, const DateSet& on) {
    if (on.empty()) return;
    subtotals.add(groups, on);
    plan_.select(ledger.rows_query(groups), on, snapshot_, on_row, &groups);
  };
  keep(posted_groups, posted);
  keep(rebuilt_groups, rebuilt);
  if (!posted.empty()) method_ = rebuilt.empty() ? "delta" : "mixed";
}

void Recomputation::compute_touched_groups(const DateSet& dates, const mart::RowsByDate& published,
                                           const pg::RowHandler& on_row) {
  if (!aggregation_) return;
  TouchedGroups& groups = groups_.emplace(plan_, *aggregation_);
  const double share =
      sorts_rows(*aggregation_) ? kShareWorthTestingBeforeSort : kShareWorthTesting;
  with_changes([&](const Changes& changes) {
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
  plan_.select(query, narrowed_, snapshot_, on_row);
}

bool Recomputation::covers(const TupleTableSlot& mart_row) const {
  return !groups_ || !narrowed_.contains(plan_.shape().date_of(mart_row)) ||
         groups_->contains(mart_row);
}

}  // namespace late_arrival::delta
