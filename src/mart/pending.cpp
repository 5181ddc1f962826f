#include "mart/pending.hpp"

#include <algorithm>

#include "mart/reach.hpp"

namespace late_arrival::mart {
namespace {

// Finding the dates may cost this share of the mart's whole query.
constexpr double kShareForDates = 0.6;

bool only_adds_rows(const Leaf& leaf, const journal::Mark& mark) {
  return leaf.input->source && is_class(mark.kind) && mark.kind != ChangeKind::updated &&
         mark.kind != ChangeKind::deleted;
}

// The analysis of a mart's joins, made when it is first needed.
class LazyReach {
 public:
  explicit LazyReach(const MartPlan& plan) : plan_{plan} {}

  // Null if the leaf has no route to a date.
  const Reach* from(std::size_t leaf) {
    if (std::ranges::none_of(plan_.leaves(), [](const Leaf& it) { return it.dating.has_value(); }))
      return nullptr;
    if (!reach_) {
      graph_.emplace(plan_.analysed_query());
      reach_.emplace(*graph_, datings_of(plan_.leaves()), plan_.shape().zone());
    }
    return reach_->routes().connects(leaf) ? &*reach_ : nullptr;
  }

 private:
  const MartPlan& plan_;
  std::optional<analysis::KeyGraph> graph_;
  std::optional<Reach> reach_;
};

// Works out the dates of the marks of tables whose business date does not give them.
class DateFinder {
 public:
  DateFinder(const MartPlan& plan, const std::vector<PendingMark>& causes,
             const pg::HeldSnapshot& snapshot)
      : plan_{plan},
        causes_{causes},
        snapshot_{snapshot},
        reach_{plan},
        budget_{snapshot,
                [&] { return kShareForDates * estimate_of(plan.query(), snapshot).cost; }} {
    for (const Leaf& leaf : plan.leaves())
      sources_.push_back({leaf.scan, [this, &leaf] { return changes_of(leaf); }});
  }

  // For each of the causes.
  std::vector<DateSet> find() {
    std::vector<DateSet> dates(causes_.size());
    for (std::size_t leaf = 0; leaf < plan_.leaves().size(); ++leaf) add_dates_of(leaf, dates);
    return dates;
  }

 private:
  void add_dates_of(std::size_t position, std::vector<DateSet>& dates) {
    const Leaf& leaf = plan_.leaves()[position];
    std::vector<int> copied;
    for (int i = 0; i < std::ssize(causes_); ++i) {
      const journal::Mark& mark = causes_[i].mark;
      if (!causes_[i].bears_on(leaf)) continue;
      if (leaf.is_proved() || !plan_.has_copies_for(leaf, mark)) {
        dates[i].add(leaf.dates_affected(mark.dates()));
      } else if (!mark.copies.empty()) {
        copied.push_back(i);
      }
    }
    if (copied.empty()) return;

    if (const Reach* reach = reach_.from(position)) {
      for (const auto& [cause, reached] : reach->dates_of(position, sources_, budget_))
        dates[cause].add(reached);
      if (!budget_.is_spent()) return pg::report_shortcut("dates by key");
    }
    for (const int cause : copied) {
      if (changes_what_is_read(leaf, causes_[cause].mark)) dates[cause] = DateSet::everything();
    }
  }

  // Another mart may have had more columns copied.
  [[nodiscard]] bool changes_what_is_read(const Leaf& leaf, const journal::Mark& mark) const {
    if (mark.kind != ChangeKind::updated && mark.kind != ChangeKind::dimension) return true;
    return ChangedRows{leaf.scan.table}.add_copies(mark, {*plan_.columns_read(leaf)}, snapshot_);
  }

  // Each row is tagged with the position of its cause.  Of a table whose business date gives its
  // dates, only the rows that went are of use.
  const ChangedRows* changes_of(const Leaf& leaf) {
    if (plan_.columns_read(leaf) == nullptr) return nullptr;
    const auto [rows, is_new] =
        changes_.try_emplace({leaf.scan.table, leaf.is_proved()}, leaf.scan.table, true);
    const WantedColumns wanted{*plan_.columns_read(leaf)};
    for (int i = 0; is_new && i < std::ssize(causes_); ++i) {
      const journal::Mark& mark = causes_[i].mark;
      if (causes_[i].bears_on(leaf) && plan_.has_copies_for(leaf, mark) &&
          !(leaf.is_proved() && only_adds_rows(leaf, mark))) {
        rows->second.add_copies(mark, wanted, snapshot_, i);
      }
    }
    return &rows->second;
  }

  const MartPlan& plan_;
  const std::vector<PendingMark>& causes_;
  const pg::HeldSnapshot& snapshot_;
  LazyReach reach_;
  Budget budget_;
  std::vector<ScanSource> sources_;
  std::map<std::pair<Oid, bool>, ChangedRows> changes_;
};

// If that fails, as it may on a row that has since been corrected, the dates stay as they are.
void narrow_dates(const MartPlan& plan, std::vector<PendingMark>& causes,
                  const pg::HeldSnapshot& snapshot) {
  const auto may_narrow = [](const PendingMark& cause) {
    return cause.mark.copied_columns && cause.dates.is_everything();
  };
  if (std::ranges::none_of(causes, may_narrow)) return;
  const pg::AsRole role = plan.as_owner();
  plan.try_shortcut([&] {
    std::vector<DateSet> dates = DateFinder{plan, causes, snapshot}.find();
    for (std::size_t i = 0; i < causes.size(); ++i) {
      if (may_narrow(causes[i])) causes[i].dates = std::move(dates[i]);
    }
  });
}

}  // namespace

PendingWork pending_work(const MartPlan& plan, const pg::HeldSnapshot& snapshot) {
  PendingWork work{journal::read(plan.mart().id, snapshot), {}, {}};
  for (const journal::Mark& mark : work.backlog.pending) {
    pg::check_for_interrupts();
    work.causes.push_back({mark, plan.dates_affected(mark.source, mark.dates())});
  }
  narrow_dates(plan, work.causes, snapshot);
  for (const PendingMark& cause : work.causes) work.dates.add(cause.dates);
  return work;
}

// Copies of a table without a business date at least show that a write changed nothing that is
// read.  A fact table is not made to pay for that alone.
void request_copies_for_dates(const MartPlan& plan, catalog::copy_requests::Request& request) {
  LazyReach reach{plan};
  for (std::size_t i = 0; i < plan.leaves().size(); ++i) {
    const Leaf& leaf = plan.leaves()[i];
    const std::vector<pg::TableColumn>* columns = plan.columns_read(leaf);
    if (columns == nullptr) continue;
    if (request.contains(leaf.input->id) || leaf.date_column == InvalidAttrNumber ||
        (!leaf.is_proved() && reach.from(i) != nullptr)) {
      catalog::copy_requests::add(request, leaf.input->id, *columns);
    }
  }
}

}  // namespace late_arrival::mart
