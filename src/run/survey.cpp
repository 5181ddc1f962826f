#include "run/survey.hpp"

#include <algorithm>
#include <memory>

#include "mart/health.hpp"
#include "mart/pending.hpp"

namespace late_arrival::run {
namespace {

// In milliseconds.  Most locks are released by then, such as that of a dbt model swapping its
// table.
constexpr int kPatienceOfViews = 500;

// `present` has the table's dates within the ranges that cannot be listed.
void add_touches(const DateSet& touched, pg::Instant written_at, const DateSet& present,
                 FirstTouches& touches) {
  pg::check_for_interrupts();
  DateSet dates = touched.can_be_listed() ? touched : touched.intersection(present);
  for (const DayRange range : touched.ranges()) {
    if (is_finite(range.first)) dates.add(range.first);
  }
  if (dates.empty() && !touched.empty()) dates.add(std::nullopt);
  for (const BusinessDate date : dates.listed_dates()) {
    pg::Instant& first = touches.try_emplace(date, written_at).first->second;
    first = std::min(first, written_at);
  }
}

}  // namespace

Survey& Survey::of(pg::Call& call) {
  FmgrInfo& function = *call.info()->flinfo;
  if (function.fn_extra == nullptr) {
    auto* at_end = static_cast<MemoryContextCallback*>(
        pg::call(MemoryContextAlloc, function.fn_mcxt, sizeof(MemoryContextCallback)));
    at_end->arg = function.fn_extra = std::make_unique<Survey>(kPatienceOfViews).release();
    at_end->func = [](void* survey) {
      std::default_delete<Survey>{}(static_cast<Survey*>(survey));
    };
    MemoryContextRegisterResetCallback(function.fn_mcxt, at_end);
  }
  return *static_cast<Survey*>(function.fn_extra);
}

bool Survey::unless_locked(const std::function<void()>& body) {
  if (pg::unless_locked(patience_, body)) return true;
  patience_ = 0;
  return false;
}

Survey::Causes Survey::causes_by_plan(const mart::MartPlan& plan) const {
  const TableId id = plan.mart().id;
  Causes causes;
  for (const mart::PendingMark& cause :
       mart::pending_work(plan, pg::HeldSnapshot::of_transaction()).causes)
    causes.try_emplace({id, causes.size()}, Cause{cause.dates, cause.mark.first_written_at});
  if (causes.empty() && mart::has_drifted(plan))
    causes.try_emplace({id, 0}, Cause{DateSet::everything(), pg::clock_now()});

  for (const TableId below : catalog::marts::marts_read_by(id)) {
    if (!findings_.contains(below)) continue;
    for (const auto& [key, cause] : findings_.at(below).causes) {
      causes[key].dates.add(plan.dates_affected(below, cause.dates));
      causes[key].first_written_at = cause.first_written_at;
    }
  }
  return causes;
}

// Without a plan, source dates cannot be mapped to mart dates, so they are shown as they are.
Survey::Causes Survey::causes_by_journal(TableId mart) const {
  Causes causes;
  for (const journal::Mark& mark : journal::read(mart, pg::HeldSnapshot::of_transaction()).pending)
    causes.try_emplace({mart, causes.size()}, Cause{mark.dates(), mark.first_written_at});
  for (const TableId below : catalog::marts::marts_read_by(mart)) {
    if (const auto found = findings_.find(below); found != findings_.end())
      causes.insert(found->second.causes.begin(), found->second.causes.end());
  }
  return causes;
}

const Survey::Findings& Survey::look_at(
    const catalog::Mart& mart, const std::function<void(const mart::MartPlan&)>& with_plan) {
  Findings findings;
  MartStatus& status = findings.status;
  DateSet present;
  bool has_causes = false;
  status.is_locked = !unless_locked([&] {
    const std::optional<pg::Error> error = pg::attempt([&] {
      const mart::MartPlan plan{mart};
      findings.causes = causes_by_plan(plan);
      DateSet open;
      for (const auto& [key, cause] : findings.causes) {
        if (!cause.dates.can_be_listed()) open.add(cause.dates);
      }
      if (plan.shape().date()) {
        plan.read_table(open, pg::HeldSnapshot::of_transaction(),
                        [&](TupleTableSlot& row) { present.add(plan.shape().date_of(row)); });
      }
      has_causes = true;
      if (with_plan) with_plan(plan);
      mart::require_watched(plan);
    });
    if (error) status.problem = error->summary();
  });
  if (!has_causes) findings.causes = causes_by_journal(mart.id);
  for (const auto& [key, cause] : findings.causes)
    add_touches(cause.dates, cause.first_written_at, present, status.pending);

  // The fault that is furthest down is the one to mend first.
  for (const TableId below : catalog::marts::marts_read_by(mart.id)) {
    const auto found = findings_.find(below);
    if (found == findings_.end() || !found->second.status.problem) continue;
    status.problem = found->second.status.problem;
    break;
  }
  return findings_[mart.id] = std::move(findings);
}

// The marts underneath are read first.  If one of their runs commits meanwhile, its date is seen as
// pending both there and above.  In the other order it could be missed in both.
MartStatus Survey::status_of(const catalog::Mart& mart,
                             const std::function<void(const mart::MartPlan&)>& with_plan) {
  for (const TableId id : mart::with_upstream(catalog::marts::marts_read_by(mart.id))) {
    if (findings_.contains(id)) continue;
    if (const std::optional<catalog::Mart> below = catalog::marts::find(id)) look_at(*below, {});
  }
  return look_at(mart, with_plan).status;
}

}  // namespace late_arrival::run
