#include "delta/recompute.hpp"

#include <algorithm>

#include "analysis/linearity.hpp"
#include "catalog/settings.hpp"
#include "catalog/store.hpp"

namespace late_arrival::delta {
namespace {

constexpr std::string_view kNoLayout = "none";
constexpr std::string_view kFailedLayout = "failed: ";

// A query that we derive may fail where the mart's own does not: on a row that has since been
// corrected, or by meeting a row before the condition that keeps it out.  If the fault is real, the
// mart's own query reports it.
bool succeeds(const mart::MartPlan& plan, const std::function<void()>& shortcut) {
  const std::optional<pg::Error> error = pg::attempt(shortcut);
  if (!error) return true;
  pg::report(DEBUG1, "a shortcut failed", plan.errors().are_shown() ? error->summary() : "");
  return false;
}

bool reads(const Layer& layer, const mart::PendingMark& cause) {
  return std::ranges::any_of(layer.leaves(),
                             [&](const mart::Leaf& leaf) { return cause.bears_on(leaf); });
}

}  // namespace

Recomputation::Recomputation(const mart::MartPlan& plan, const mart::PendingWork& work,
                             Wanted wanted, const pg::HeldSnapshot& snapshot)
    : plan_{plan}, work_{work}, wanted_{std::move(wanted)}, snapshot_{snapshot}, changes_{plan} {
  for (const mart::PendingMark& cause : work.causes) {
    if (cause.mark.source == plan.mart().id) wanted_.from_source.add(cause.dates);
  }
  dates_ = work.dates;
  dates_.add(wanted_.from_source);
  dates_ = dates_.intersection(wanted_.kept);
  if (catalog::settings::force_rebuild) wanted_.from_source.add(dates_);

  const pg::AsRole role = plan.as_owner();
  choose_layout();
  if (!layers_) {
    do_without_layers();
    return;
  }
  // The queries that we derive leave out some of what the mart's own reads.
  plan.require_privileges();
  for (const Part& part : layers_->parts()) postings_.emplace_back(plan, part, snapshot);

  const bool may_use_copies = !catalog::settings::force_rebuild;
  if (may_use_copies && succeeds(plan, [&] { compute_layers(true); })) return;
  if (succeeds(plan, [&] { compute_layers(false); })) return;
  new_layout_ = fmt::format("{}{}", kFailedLayout, layers_->layout());
  do_without_layers();
}

// Groups that could not be computed are tried again when the whole mart is next touched.
void Recomputation::choose_layout() {
  layers_ = Layers::of(plan_);
  const std::string layout = layers_ ? layers_->layout() : std::string{kNoLayout};
  const std::optional<std::string> stored = stored_layout(plan_.mart().id, snapshot_);
  const auto touches_all = [](const mart::PendingMark& cause) {
    return !stands_for_rows(cause.mark.kind) && cause.dates.is_everything();
  };
  if (stored != layout) {
    const bool has_failed = stored == fmt::format("{}{}", kFailedLayout, layout);
    if (!wanted_.will_store || (has_failed && std::ranges::none_of(work_.causes, touches_all))) {
      layers_.reset();
      return;
    }
    new_layout_ = layout;
  }
}

void Recomputation::do_without_layers() {
  postings_.clear();
  changes_.clear();
  layers_.reset();
  whole_ = rebuilt_ = dates_;
}

void Recomputation::compute_layers(bool may_use_copies) {
  changes_.clear();
  rebuilt_ = new_layout_ && !postings_.empty() ? dates_ : wanted_.from_source;
  whole_ = rebuilt_;
  // Finality treats a change that is not a write by what it finds in all the date's rows.
  for (const mart::PendingMark& cause : work_.causes) {
    if (!stands_for_rows(cause.mark.kind)) whole_.add(cause.dates);
  }

  mart::RowChanges::Collector collector{changes_};
  const SideHandler collect = [&](Side side, TupleTableSlot& row) {
    collector.add(row, is_gain(side) ? 1 : -1);
  };
  for (const Part& part : layers_->parts())
    compute_part(part, postings_[part.number], may_use_copies, collect);

  const Approach approach = layers_->top().approach_for(
      work_, {[](const DateSet& dates) { return dates; }, whole_, dates_, may_use_copies});
  whole_.add(approach.rebuilt_in_mart);
  rebuilt_.add(approach.rebuilt_in_mart);
  layers_->top().select_changes(approach, snapshot_, collect);
  if (!approach.copies.empty()) pg::report_shortcut("changed rows");

  whole_ = whole_.intersection(dates_);
  whole_.add(collector.finish(dates_.without(whole_), snapshot_));
}

void Recomputation::compute_part(const Part& part, Posting& posting, bool may_use_copies,
                                 const SideHandler& on_row) {
  const DateSet kept = part.dates_behind(wanted_.kept);
  const Approach approach = part.layer.approach_for(
      work_, {[&](const DateSet& dates) { return part.dates_behind(dates); },
              new_layout_ ? DateSet::everything() : part.dates_behind(wanted_.from_source), kept,
              may_use_copies});
  posting.apply(approach, kept);
  rebuilt_.add(approach.rebuilt_in_mart);

  // The days that were rebuilt may be more than were asked for, and have other changes on them.
  if (!approach.rebuilt.empty())
    whole_.add(part.map ? part.map->image(approach.rebuilt) : DateSet::everything());
  whole_.add(approach.rebuilt_in_mart);
  if (posting.new_groups().size() == 0 && posting.old_groups().size() == 0) return;

  if (part.gives_rows_apart && !is_joined_to_a_change(part)) {
    for (const Side side : {Side::added, Side::removed}) {
      layers_->top().select_with(part.entry,
                                 side == Side::added ? posting.new_groups() : posting.old_groups(),
                                 snapshot_, [&](TupleTableSlot& row) { on_row(side, row); });
    }
    return;
  }
  for (const mart::PendingMark& cause : work_.causes) {
    if (reads(part.layer, cause)) whole_.add(cause.dates);
  }
}

// Old groups can be joined as they once were only if nothing that they join has changed since.
bool Recomputation::is_joined_to_a_change(const Part& part) const {
  const Layer& top = layers_->top();
  return std::ranges::any_of(top.leaves(), [&](const mart::Leaf& leaf) {
    return std::ranges::any_of(work_.causes, [&](const auto& it) { return it.bears_on(leaf); }) &&
           !analysis::are_in_separate_branches(top.query(), part.entry, entry_of(leaf.scan));
  });
}

void Recomputation::rows_on(const DateSet& dates, const pg::RowHandler& on_row) {
  if (dates.empty()) return;
  if (!postings_.empty()) {
    const pg::NamedRows rows{"rows", plan_.shape().columns_and({})};
    const auto from_groups = [&] {
      std::deque<pg::NamedRows> groups;
      pg::RowSets sets;
      for (const Part& part : layers_->parts()) {
        sets.push_back(&groups.emplace_back(part.name, part.subtotals.columns()));
        postings_[part.number].add_groups_on(part.dates_behind(dates), groups.back());
      }
      plan_.select(
          layers_->top().restricted_to(dates), dates, snapshot_,
          [&](TupleTableSlot& row) { rows.add_row(pg::values_of(row)); }, sets);
    };
    const pg::AsRole role = plan_.as_owner();
    if (succeeds(plan_, from_groups)) {
      if (!dates.without(rebuilt_).empty()) pg::report_shortcut("rows from stored groups");
      return rows.for_each(on_row);
    }
  }
  rebuilt_.add(dates);
  plan_.compute(dates, snapshot_, on_row);
}

std::string_view Recomputation::method() const {
  if (dates_.empty()) return "none";
  if (dates_.without(rebuilt_).empty()) return "rebuild";
  const bool read_source =
      !rebuilt_.intersection(dates_).empty() ||
      std::ranges::any_of(postings_, [](const Posting& it) { return it.recomputed_groups() > 0; });
  return read_source ? "mixed" : "delta";
}

void Recomputation::store() const {
  if (new_layout_) {
    start_afresh(plan_.mart().id, new_layout_);
    catalog::copy_requests::save(plan_.mart().id,
                                 layers_ ? layers_->request() : catalog::copy_requests::Request{});
  }
  for (const Posting& posting : postings_) posting.write();
}

bool is_unprepared(TableId mart, const pg::HeldSnapshot& snapshot) {
  return !stored_layout(mart, snapshot);
}

void forget_mart(TableId mart) {
  // A mart can be dropped before the update from version 0.1.0, which has none of these tables.
  if (catalog::store::awaits_update()) return;
  start_afresh(mart, std::nullopt);
  catalog::copy_requests::save(mart, {});
}

}  // namespace late_arrival::delta
