#include "mart/pending.hpp"

#include "mart/members.hpp"

namespace late_arrival::mart {

PendingWork pending_work(const MartPlan& plan, const pg::HeldSnapshot& snapshot) {
  PendingWork work{journal::read(plan.mart().id, snapshot), {}, {}};
  for (const journal::Mark& mark : work.backlog.pending) {
    pg::check_for_interrupts();
    std::optional<MemberDates> members;
    if (mark.kind == ChangeKind::dimension && !mark.member_lists.empty() && mark.days == kAllDays) {
      plan.errors().guard(
          [&] { members = dates_of_members(plan, mark.source, mark.member_lists, snapshot); });
    }
    work.causes.push_back(members
                              ? PendingMark{mark, members->dates, true, members->is_unread}
                              : PendingMark{mark, plan.dates_affected(mark.source, mark.dates())});
    work.dates.add(work.causes.back().dates);
  }
  return work;
}

}  // namespace late_arrival::mart
