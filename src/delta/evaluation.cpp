#include "delta/evaluation.hpp"

#include <algorithm>

#include "delta/posting.hpp"
#include "mart/reach.hpp"
#include "pg/exact_rows.hpp"
#include "pg/nodes.hpp"
#include "pg/statistics.hpp"

namespace late_arrival::delta {

// Where the rows of each input are.  A table's copies are read when they are first needed.
class Evaluation::Sources {
 public:
  Sources(const Evaluation& evaluation, const std::vector<Change>& changes)
      : evaluation_{evaluation}, changes_{changes} {
    for (const Input& input : evaluation.layer_.inputs()) {
      const std::size_t position = all_.size();
      mart::ScanSource& source = all_.emplace_back(
          mart::ScanSource{input.scan, [this, position] { return changed_rows(position); }});
      if (input.wanted) source.columns = &input.wanted->all;
      if (input.part)
        source.read_groups = std::bind_front(&Posting::read, &evaluation.posting_of(position));
    }
  }
  Sources(const Sources&) = delete;
  Sources& operator=(const Sources&) = delete;

  [[nodiscard]] const std::vector<mart::ScanSource>& all() const { return all_; }

 private:
  const mart::ChangedRows* changed_rows(std::size_t position) {
    const Input& input = evaluation_.layer_.inputs()[position];
    if (input.part) return &evaluation_.posting_of(position).changes();
    const auto change = std::ranges::find(changes_, position, &Change::input);
    if (change == changes_.end()) return nullptr;
    const auto [rows, is_new] = copies_.try_emplace(position, input.scan.table);
    if (is_new) {
      const journal::CopyLog log{evaluation_.snapshot_};
      for (const journal::Mark* mark : change->marks)
        rows->second.add_copies(*mark, input.wanted.value(), log);
    }
    return &rows->second;
  }

  const Evaluation& evaluation_;
  const std::vector<Change>& changes_;
  std::vector<mart::ScanSource> all_;
  std::map<std::size_t, mart::ChangedRows> copies_;
};

Posting& Evaluation::posting_of(std::size_t input) const {
  return postings_.at(layer_.inputs()[input].part.value());
}

const Anchors& Evaluation::anchors() {
  if (!anchors_) anchors_.emplace(layer_);
  return *anchors_;
}

DateSet Evaluation::days_behind(std::size_t input, const DateSet& dates) const {
  const std::optional<mart::Dating>& dating = layer_.inputs()[input].dating;
  return dating && !dates.is_everything() ? dating->map.preimage(dates) : DateSet::everything();
}

void Evaluation::select(const DateSet& dates, const pg::RowHandler& on_row,
                        const std::function<void(Query*)>& adjust) const {
  if (dates.empty()) return;
  Query* query = pg::copy_of(layer_.query());
  const std::vector<analysis::TableReference> scans = analysis::inputs_of(query);
  mart::restrict_to(query, layer_.leaves(), dates, layer_.plan().shape().zone());
  std::deque<pg::NamedRows> groups;
  pg::RowSets named_rows;
  mart::Budget unlimited{snapshot_};
  for (std::size_t i = layer_.leaves().size(); i < scans.size(); ++i) {
    Posting& posting = posting_of(i);
    named_rows.push_back(&groups.emplace_back(name_of_input(i), posting.changes().columns()));
    posting.read({.days = days_behind(i, dates)}, groups.back(), unlimited);
    *entry_of(scans[i]) = *pg::entry_for(groups.back());
  }
  if (adjust) adjust(query);
  const auto if_wanted = [&](TupleTableSlot& row) {
    if (dates.contains(layer_.date_of(row))) on_row(row);
  };
  const pg::ExactNamedRows all_groups;
  pg::run_select(query, snapshot_.get(), if_wanted, named_rows);
}

mart::Estimate Evaluation::estimate(const DateSet& dates) const {
  if (dates.empty()) return {0, 0};
  Query* query = pg::copy_of(layer_.query());
  const std::vector<analysis::TableReference> scans = analysis::inputs_of(query);
  mart::restrict_to(query, layer_.leaves(), dates, layer_.plan().shape().zone());
  double cost_of_reading = 0;
  for (std::size_t i = layer_.leaves().size(); i < scans.size(); ++i) {
    const mart::Estimate groups = posting_of(i).estimate(days_behind(i, dates));
    entry_of(scans[i])->enrtuples = groups.rows;
    cost_of_reading += groups.cost;
  }
  const mart::Estimate own = mart::estimate_of(query, snapshot_);
  return {own.cost + cost_of_reading, own.rows};
}

// Whether the delta needs no budget.  That is so if each changed input is linear, and the delta
// joins only rows that a rebuild of their dates would read and join in the same way.
bool Evaluation::is_sure_to_be_cheap(const std::vector<Change>& changes) const {
  return std::ranges::all_of(changes, [&](const Change& change) {
    for (std::size_t other = 0; other < layer_.inputs().size(); ++other) {
      const bool has_changed = std::ranges::count(changes, other, &Change::input) > 0;
      if (other != change.input && (has_changed || !layer_.is_proved(change.input)) &&
          layer_.can_meet(change.input, other)) {
        return false;
      }
    }
    return layer_.inputs()[change.input].is_linear;
  });
}

bool Evaluation::select_changes(std::vector<Change> changes, const SideHandler& on_row) {
  // There is one term for each changed input, and each takes the later inputs as they were:
  //
  //   dQ = Q(dA, B_old, C_old) + Q(A_new, dB, C_old) + Q(A_new, B_new, dC)
  //
  // Reconstructing an input as it was is costly, and is never needed for the first.  So the largest
  // table goes first.
  std::map<std::size_t, std::pair<double, bool>> weights;
  DateSet likely_dates;
  for (const Change& change : changes) {
    const Input& input = layer_.inputs()[change.input];
    const bool is_weighed = changes.size() > 1 && !input.part;
    weights[change.input] = {is_weighed ? pg::estimated_rows(input.scan.table) : 0,
                             input.is_linear};
    likely_dates.add(change.likely_dates);
  }
  std::ranges::stable_sort(changes, std::greater<>{},
                           [&](const Change& change) { return weights[change.input]; });

  // Rebuilt rows also have to be stored, or compared with the mart's.
  const std::function<double()> cost_of_rebuild = [&] {
    constexpr double kCostOfRebuiltRow = 0.2;
    const mart::Estimate rebuild = estimate(likely_dates);
    return rebuild.cost + kCostOfRebuiltRow * rebuild.rows;
  };
  // Fetching rows is only part of a term's work: they are then joined, as they are and as they
  // were.
  constexpr int kTimesRead = 4;
  mart::Budget budget{snapshot_, is_sure_to_be_cheap(changes) ? nullptr : cost_of_rebuild,
                      kTimesRead};
  const Sources sources{*this, changes};
  std::set<std::size_t> past;
  for (const Change& change : changes) {
    if (sources.all()[change.input].changes()->size() > 0) past.insert(change.input);
  }
  if (past.size() > 1) pg::report_shortcut("several inputs");

  const Term::Context context{layer_, sources.all(),
                              [this]() -> const Anchors& { return anchors(); }, budget};
  for (const Change& change : changes) {
    if (past.erase(change.input) == 0) continue;
    Term{context, change.input, past, change.dates}.select(on_row);
    if (budget.is_spent()) return false;
    if (!layer_.inputs()[change.input].is_linear) pg::report_shortcut("by key");
  }
  return true;
}

DateSet Evaluation::dates_reached(const Change& change, const std::vector<Change>& all) {
  const Sources sources{*this, all};
  if (sources.all()[change.input].changes()->size() == 0) return {};
  const mart::Reach reach{anchors().graph(), layer_.datings(), layer_.plan().shape().zone()};
  if (!reach.routes().connects(change.input) || change.likely_dates.is_everything())
    return DateSet::everything();

  mart::Budget budget{
      snapshot_,
      [&] { return estimate(DateSet::everything()).cost - estimate(change.likely_dates).cost; }};
  std::map<int, DateSet> dates = reach.dates_of(change.input, sources.all(), budget);
  return budget.is_spent() ? DateSet::everything() : dates[0];
}

DateSet Evaluation::dates_in_calendar(std::size_t input, const DateSet& days,
                                      const mart::PendingWork& work) {
  if (days.is_everything()) return days;
  const std::optional<DateMap> map =
      mart::map_through_calendar(input, layer_.leaves(), anchors().graph(), work.causes,
                                 layer_.plan().shape().zone(), snapshot_);
  return map ? map->image(days) : DateSet::everything();
}

}  // namespace late_arrival::delta
