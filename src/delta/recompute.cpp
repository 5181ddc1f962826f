#include "delta/recompute.hpp"

#include <algorithm>

#include "catalog/settings.hpp"
#include "catalog/store.hpp"

namespace late_arrival::delta {
namespace {

constexpr std::string_view kNoLayout = "none";
constexpr std::string_view kFailedLayout = "failed: ";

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
  // The derived queries skip tables and columns that the mart's own query reads, so running them
  // would not check all of the owner's privileges.
  plan.require_privileges();
  for (const Part& part : layers_->parts()) postings_.emplace_back(part, postings_, snapshot);

  const bool may_use_copies = !catalog::settings::force_rebuild;
  if (may_use_copies && plan.try_shortcut([&] { compute_layers(true); })) return;
  if (plan.try_shortcut([&] { compute_layers(false); })) return;
  new_layout_ = fmt::format("{}{}", kFailedLayout, layout_);
  do_without_layers();
}

// Groups that could not be computed are tried again when the whole mart is next touched.
void Recomputation::choose_layout() {
  layers_ = Layers::of(plan_);
  if (layers_) request_ = layers_->request();
  mart::request_copies_for_dates(plan_, request_);
  layout_ = layers_ ? layers_->layout() : std::string{kNoLayout};
  for (const auto& [table, columns] : request_)
    layout_ += fmt::format("; table {}: {}", static_cast<int>(table),
                           join(columns, " ", [](int number) { return std::to_string(number); }));

  const std::optional<std::string> stored = stored_layout(plan_.mart().id, snapshot_);
  const auto touches_all = [](const mart::PendingMark& cause) {
    return !stands_for_rows(cause.mark.kind) && cause.dates.is_everything();
  };
  if (stored != layout_) {
    const bool has_failed = stored == fmt::format("{}{}", kFailedLayout, layout_);
    if (!wanted_.will_store || (has_failed && std::ranges::none_of(work_.causes, touches_all))) {
      layers_.reset();
      return;
    }
    new_layout_ = layout_;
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
  has_read_keys_ = false;
  // Marks such as a touch or a removed partition do not stand for known rows.  To decide whether to
  // hold such a date, finality must see all its rows.
  for (const mart::PendingMark& cause : work_.causes) {
    if (!stands_for_rows(cause.mark.kind)) whole_.add(cause.dates);
  }

  for (const Part& part : layers_->parts()) {
    const auto behind = [&](const DateSet& dates) { return part.dates_behind(dates); };
    note(part.layer,
         postings_[part.number].apply(
             {work_, behind, new_layout_ ? DateSet::everything() : behind(wanted_.from_source),
              behind(wanted_.kept), may_use_copies}));
  }
  compute_top(may_use_copies);
}

void Recomputation::compute_top(bool may_use_copies) {
  Evaluation top{layers_->top(), postings_, snapshot_};
  std::optional<mart::RowChanges::Collector> collector;
  const auto collect = [&](const Approach& approach) {
    collector.emplace(changes_);
    return top.select_changes(approach.changes, [&](Side side, TupleTableSlot& row) {
      collector->add(row, is_gain(side) ? 1 : -1);
    });
  };
  const Approach approach = take_approach(
      top, {work_, [](const DateSet& dates) { return dates; }, whole_, dates_, may_use_copies},
      collect);
  note(top.layer(), approach);
  if (std::ranges::any_of(approach.changes, [](const Change& it) { return !it.marks.empty(); }))
    pg::report_shortcut("changed rows");

  whole_.add(approach.rebuilt);
  whole_ = whole_.intersection(dates_);
  whole_.add(collector.value().finish(dates_.without(whole_), snapshot_));
}

void Recomputation::note(const Layer& layer, const Approach& approach) {
  rebuilt_.add(approach.rebuilt_in_mart);
  whole_.add(approach.rebuilt_in_mart);
  has_read_keys_ |= std::ranges::any_of(approach.changes, [&](const Change& change) {
    return !layer.inputs()[change.input].is_linear && !layer.leaves().empty();
  });
}

void Recomputation::rows_on(const DateSet& dates, const pg::RowHandler& on_row) {
  if (dates.empty()) return;
  if (!postings_.empty()) {
    const pg::NamedRows rows{"rows", plan_.shape().columns_and({})};
    const auto from_groups = [&] {
      Evaluation{layers_->top(), postings_, snapshot_}.select(
          dates, [&](TupleTableSlot& row) { rows.add_row(pg::values_of(row)); });
    };
    const pg::AsRole role = plan_.as_owner();
    if (plan_.try_shortcut(from_groups)) {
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
      has_read_keys_ || !rebuilt_.intersection(dates_).empty() ||
      std::ranges::any_of(postings_, [](const Posting& it) { return it.recomputed_groups() > 0; });
  return read_source ? "mixed" : "delta";
}

void Recomputation::store() const {
  if (new_layout_) {
    start_afresh(plan_.mart().id, new_layout_);
    catalog::copy_requests::save(plan_.mart().id, catalog::copy_requests::Use::runs, request_);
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
  using catalog::copy_requests::Use;
  for (const Use use : {Use::runs, Use::evidence}) catalog::copy_requests::save(mart, use, {});
}

}  // namespace late_arrival::delta
