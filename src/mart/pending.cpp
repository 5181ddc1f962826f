#include "mart/pending.hpp"

#include <algorithm>

#include "catalog/mart_days.hpp"
#include "mart/calendar.hpp"
#include "mart/old_members.hpp"
#include "mart/reach.hpp"
#include "mart/repeated_rows.hpp"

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

  // For a leaf that has a route.
  [[nodiscard]] const analysis::KeyGraph& graph() const { return graph_.value(); }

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

  // The mart dates of each of the causes, in their order.
  std::vector<DateSet> find() {
    std::vector<DateSet> dates(causes_.size());
    for (std::size_t leaf = 0; leaf < plan_.leaves().size(); ++leaf) add_dates_of(leaf, dates);
    return dates;
  }

  // For each tag of some changed rows of an input.
  std::optional<std::map<int, DateSet>> find_by_tag(TableId input, const ChangedRows& rows) {
    std::map<int, DateSet> dates;
    for (std::size_t position = 0; position < plan_.leaves().size(); ++position) {
      const Leaf& leaf = plan_.leaves()[position];
      if (!leaf.input || leaf.input->id != input) continue;
      const Reach* reach = leaf.is_proved() ? nullptr : reach_.from(position);
      if (reach == nullptr) return std::nullopt;
      std::vector<ScanSource> sources = sources_;
      sources[position].changes = [&] { return &rows; };
      for (const auto& [tag, reached] : reach->dates_of(position, sources, budget_))
        dates[tag].add(reached);
    }
    return budget_.is_spent() ? std::nullopt : std::optional{std::move(dates)};
  }

 private:
  void add_dates_of(std::size_t position, std::vector<DateSet>& dates) {
    const Leaf& leaf = plan_.leaves()[position];
    std::vector<int> copied;
    std::vector<int> uncopied;
    for (int i = 0; i < std::ssize(causes_); ++i) {
      const journal::Mark& mark = causes_[i].mark;
      if (!causes_[i].bears_on(leaf)) continue;
      if (leaf.is_proved()) {
        dates[i].add(leaf.dates_affected(mark.dates()));
      } else if (!mark.member_lists.empty()) {
        dates[i].add(
            dates_of_old_members(plan_, position, mark, reach_.from(position), sources_, snapshot_)
                .value_or(DateSet::everything()));
      } else if (!plan_.has_copies_for(leaf, mark)) {
        uncopied.push_back(i);
      } else if (!mark.copies.empty()) {
        copied.push_back(i);
      }
    }
    std::optional<DateMap> map;
    if (!uncopied.empty() && reach_.from(position) != nullptr) {
      map = map_through_calendar(position, plan_.leaves(), reach_.graph(), causes_,
                                 plan_.shape().zone(), snapshot_);
    }
    for (const int cause : uncopied)
      dates[cause].add(map ? map->image(causes_[cause].mark.dates()) : DateSet::everything());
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

  const journal::CopyLog& log() {
    if (!log_) log_.emplace(snapshot_);
    return *log_;
  }

  // An update can have copies although it changed no column that this mart reads, because another
  // mart asked for more columns.
  [[nodiscard]] bool changes_what_is_read(const Leaf& leaf, const journal::Mark& mark) {
    if (mark.kind != ChangeKind::updated && mark.kind != ChangeKind::dimension) return true;
    return ChangedRows{leaf.scan.table}.add_copies(mark, *plan_.columns_read(leaf), log());
  }

  // The leaf's changed rows, each tagged with the index of its cause.  For a proved leaf, marks
  // that only insert are skipped: a walk passes through such a table, finds inserted rows in the
  // table itself, and needs copies only of the deleted ones.
  const ChangedRows* changes_of(const Leaf& leaf) {
    if (plan_.columns_read(leaf) == nullptr) return nullptr;
    const auto [rows, is_new] =
        changes_.try_emplace({leaf.scan.table, leaf.is_proved()}, leaf.scan.table, true);
    for (int i = 0; is_new && i < std::ssize(causes_); ++i) {
      const journal::Mark& mark = causes_[i].mark;
      if (causes_[i].bears_on(leaf) && plan_.has_copies_for(leaf, mark) &&
          !(leaf.is_proved() && only_adds_rows(leaf, mark))) {
        rows->second.add_copies(mark, *plan_.columns_read(leaf), log(), i);
      }
    }
    return &rows->second;
  }

  const MartPlan& plan_;
  const std::vector<PendingMark>& causes_;
  const pg::HeldSnapshot& snapshot_;
  std::optional<journal::CopyLog> log_;
  LazyReach reach_;
  Budget budget_;
  std::vector<ScanSource> sources_;
  std::map<std::pair<Oid, bool>, ChangedRows> changes_;
};

// Finds narrower dates for the causes that would otherwise affect every date.  If a query fails, as
// it may on a copy of a row that has since been corrected, the dates stay as they are.
void narrow_dates(const MartPlan& plan, std::vector<PendingMark>& causes,
                  const pg::HeldSnapshot& snapshot) {
  const auto may_narrow = [&](const PendingMark& cause) {
    return cause.dates.is_everything() && cause.mark.source != plan.mart().id &&
           (cause.mark.copied_columns || !cause.mark.member_lists.empty() ||
            cause.mark.days != kAllDays);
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

// A query that uses current_date changes at midnight, although no mark is written.  This adds a
// cause for that.
void add_turn_of_day(const MartPlan& plan, PendingWork& work, const pg::HeldSnapshot& snapshot) {
  const TableId id = plan.mart().id;
  const std::optional<Day> last =
      plan.today() ? catalog::mart_days::of_mart(id, snapshot) : std::nullopt;
  if (!last || last == plan.today()) return;
  const auto [changed, aged_out] = plan.turn_since(*last);
  const pg::Instant midnight{plan.shape().zone().earliest_at(pg::midnight_of(*last + 1))};
  work.causes.push_back(
      {{id, id, ChangeKind::recheck, kAllDays, {}, 0, midnight, midnight, pg::acting_role_name()},
       changed});
  work.aged_out = aged_out;
}

}  // namespace

std::optional<DateMap> map_through_calendar(std::size_t leaf, const std::vector<Leaf>& leaves,
                                            const analysis::KeyGraph& graph,
                                            const std::vector<PendingMark>& causes,
                                            const pg::TimeZone& zone,
                                            const pg::HeldSnapshot& snapshot) {
  const std::optional<Calendar> calendar =
      Calendar::of(leaf, leaves, datings_of(leaves), graph, Calendar::Join::required, zone);
  const auto changes_it = [&](const PendingMark& it) { return it.bears_on(calendar->table()); };
  if (!calendar || std::ranges::any_of(causes, changes_it)) return std::nullopt;
  return calendar->read(snapshot);
}

PendingWork pending_work(const MartPlan& plan, const pg::HeldSnapshot& snapshot) {
  PendingWork work{journal::read(plan.mart().id, snapshot), {}, {}};
  for (const journal::Mark& mark : work.backlog.pending) {
    pg::check_for_interrupts();
    work.causes.push_back({mark, plan.dates_affected(mark.source, mark.dates())});
  }
  narrow_dates(plan, work.causes, snapshot);
  count_rows_once(work.causes);
  add_turn_of_day(plan, work, snapshot);
  for (const PendingMark& cause : work.causes) work.dates.add(cause.dates);
  return work;
}

std::optional<std::map<int, DateSet>> dates_by_tag(const MartPlan& plan, const PendingWork& work,
                                                   TableId input, const ChangedRows& rows,
                                                   const pg::HeldSnapshot& snapshot) {
  std::optional<std::map<int, DateSet>> dates;
  plan.try_shortcut([&] {
    dates = DateFinder{plan, work.causes, snapshot}.find_by_tag(input, rows);
  });
  return dates;
}

// A table without a business date is always copied, since its copies can at least show that a write
// changed no column that the mart reads.  A table that has one is written too often to pay for that
// alone.  It is copied only if it already is, or if its rows lead to their dates through a join.
void request_copies_for_dates(const MartPlan& plan, catalog::copy_requests::Request& request) {
  LazyReach reach{plan};
  for (std::size_t i = 0; i < plan.leaves().size(); ++i) {
    const Leaf& leaf = plan.leaves()[i];
    const WantedColumns* columns = plan.columns_read(leaf);
    if (columns == nullptr) continue;
    if (request.contains(leaf.input->id) || leaf.date_column == InvalidAttrNumber ||
        (!leaf.is_proved() && reach.from(i) != nullptr)) {
      catalog::copy_requests::add(request, leaf.input->id, columns->all);
    }
  }
}

}  // namespace late_arrival::mart
