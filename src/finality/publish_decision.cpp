#include "finality/publish_decision.hpp"

#include <algorithm>

namespace late_arrival::finality {
namespace {

// A recheck mark only asks for a date to be compared again.  It does not stand for a write.
bool is_change(const mart::PendingMark* cause) { return cause->mark.kind != ChangeKind::recheck; }

}  // namespace

audit::Restatement restatement_of(const mart::Shape& shape, const mart::Change& change) {
  return {change.date,
          change.verb(),
          shape.grain_of(change.keyed()),
          shape.measures_of(change.published),
          shape.measures_of(change.actual),
          shape.impact_of(change.published, change.actual)};
}

PublishDecision::PublishDecision(const mart::MartPlan& plan, const Rules& rules,
                                 const mart::PendingWork& work, Overrides overrides, DateSet dates,
                                 const pg::HeldSnapshot& snapshot)
    : plan_{plan},
      work_{work},
      overrides_{std::move(overrides)},
      overridden_{plan, overrides_},
      rules_{rules},
      dates_{std::move(dates)},
      totals_{plan, dates_, snapshot},
      before_{load_states(plan.mart().id, dates_, snapshot)} {
  if (!before_.empty()) deferred_ = load_deferred_causes(plan.mart().id, dates_);
  for (const mart::PendingMark& cause : work.causes) {
    const journal::Mark& mark = cause.mark;
    if (mark.kind == ChangeKind::partition_removed && mark.days && mark.days != kAllDays &&
        plan.is_empty_on(mark.source, mark.dates(), snapshot)) {
      orphaned_.add(cause.dates);
    }
  }
}

const DateSet& PublishDecision::take_by_group(const mart::RowChanges& changes, const DateSet& dates,
                                              const pg::HeldSnapshot& snapshot) {
  const mart::Shape& shape = plan_.shape();
  DateSet whole = totals_.resume(dates, snapshot);
  const DateSet with_totals = totals_.dates().intersection(dates);
  changes.for_each_on(changes.before(), with_totals,
                      [&](TupleTableSlot& row) { totals_.take_away(row); });
  changes.for_each_on(changes.after(), with_totals, [&](TupleTableSlot& row) { totals_.add(row); });

  // Decide once provisionally, to find the dates that would stop being held or unpublished.  The
  // caller's own call of decide() replaces these verdicts.
  rows_by_group_ = changes.rows_by_date();
  by_group_ = dates;
  DateSet deferred;
  DateSet held;
  if (!before_.empty()) decide({});
  for (const auto& [date, state] : before_) {
    if (!dates.contains(date) || (!state.hold && !state.is_unpublished)) continue;
    deferred.add(date);
    if (state.hold) held.add(date);
    if (needs_all_rows(date, changes)) whole.add(date);
  }
  whole.add(changes.dates_lacking_rows().without(deferred));
  totals_.restart(whole);
  by_group_ = dates.without(whole);

  if (!by_group_.empty()) pg::report_shortcut("compared by grain");
  if (!held.intersection(by_group_).empty()) pg::report_shortcut("held by grain");
  if (!with_totals.intersection(by_group_).empty()) pg::report_shortcut("totals by grain");

  // Collect the grains whose held rows this run replaces.  Equal keys can print differently (1.0
  // and 1.00), and a held row may have been stored under any of the spellings, so collect them all.
  for (const pg::NamedRows* rows : {&changes.before(), &changes.after(), &changes.published()}) {
    changes.for_each_on(*rows, held.intersection(by_group_), [&](TupleTableSlot& row) {
      touched_grains_.add(shape.date_of(row), shape.grain_of(row));
    });
  }
  return by_group_;
}

// Whether a date that was held or unpublished needs all of its rows compared.  It does if it is
// about to be published.  It also does if it may have no rows left and that matters: an empty date
// cannot stay unpublished, and with a declared period it may be a remnant (see find_remnants()).
bool PublishDecision::needs_all_rows(Day date, const mart::RowChanges& changes) const {
  const DateState& now = verdicts_.at(date).state;
  const bool may_be_empty = changes.rows_by_date().at(date).actual == 0;
  if (!before_.at(date).hold) return !now.is_unpublished || may_be_empty;
  return !now.hold || (may_be_empty && rules_.policy().options.period);
}

// Whether any of the date's changes was written after its horizon.  The time of the write counts,
// not the time of the run, so a slow worker does not cause changes to be held.
bool PublishDecision::came_past_horizon(Day date, const Verdict& verdict) const {
  if (overrides_.is_adoption) return rules_.is_past_horizon(date, kOpenStart);
  if (!rules_.is_past_horizon(date, plan_.shape().today())) return false;
  return std::ranges::none_of(verdict.causes, is_change) ||
         std::ranges::any_of(verdict.causes, [&](const mart::PendingMark* cause) {
           const Day written = plan_.shape().zone().day_of(cause->mark.last_written_at);
           return is_change(cause) && rules_.is_past_horizon(date, written);
         });
}

std::optional<Hold> PublishDecision::hold_for(Day date, const Verdict& verdict,
                                              mart::RowCounts rows) const {
  if (overrides_.is_first_fill || overrides_.releases_all_of(date)) return std::nullopt;

  const auto before = before_.find(date);
  const std::optional<Hold> earlier = before != before_.end() ? before->second.hold : std::nullopt;
  const bool lost_partition =
      std::ranges::any_of(verdict.causes, [](const mart::PendingMark* cause) {
        return cause->mark.kind == ChangeKind::partition_removed;
      });
  if (earlier == Hold::partition || orphaned_.contains(date) ||
      (lost_partition && rows.actual == 0)) {
    return Hold::partition;
  }
  if (rules_.is_closed(date)) return Hold::closed;
  // A remnant (see find_remnants()) covers one day.  It is final if that day is, even if the mart
  // now declares that its dates last a month.
  if (verdict.is_own_day) {
    const Finality& finality = rules_.policy().finality;
    if (finality.is_closed(date)) return Hold::closed;
    if (finality.is_past_horizon(date, plan_.shape().today())) return Hold::horizon;
  }

  // Figures that were never published have not become final by age.
  if (rows.published == 0 && rules_.policy().options.publish == catalog::Publish::when_complete)
    return std::nullopt;
  const bool stays_held = earlier && rules_.is_past_horizon(date, plan_.shape().today());
  if (stays_held || came_past_horizon(date, verdict)) return Hold::horizon;
  return earlier && has_held_remnant(date) ? earlier : std::nullopt;
}

// Whether the date's period has a held remnant that this run does not look at.
bool PublishDecision::has_held_remnant(Day date) const {
  const DateSet remnants = held_dates(plan_.mart().id, {date + 1, rules_.period_end(date)});
  return remnants.intersection(dates_) != remnants;
}

// When a mart is redefined from days to months, its table still has rows for days such as 12 March,
// which the query no longer gives.  Such a date is a "remnant".  This finds the remnants, and the
// mart date (1 March) whose period holds each.  If the query does not show its periods, a remnant
// is a date that a new query has emptied, and that lies in the declared period of the last earlier
// date with rows.
void PublishDecision::find_remnants(const mart::RowsByDate& rows) {
  if (!rules_.policy().finality.applies() && before_.empty()) return;
  const auto is_new_query = [](const mart::PendingMark* cause) {
    return cause->mark.kind == ChangeKind::definition;
  };
  BusinessDate last_with_rows;
  for (const auto& [date, counts] : rows) {
    if (counts.actual > 0) last_with_rows = date;
    if (counts.actual > 0 || !date) continue;
    Verdict& verdict = verdicts_.at(date);
    if (const Day holder = rules_.date_holding(*date); holder != *date) {
      verdict.period = holder;
      verdict.is_own_day = rules_.periods().earliest_declared_start_for(*date) != *date;
    } else if (std::ranges::any_of(verdict.causes, is_new_query) ||
               (before_.contains(*date) && before_.at(*date).hold)) {
      const Day earliest = rules_.periods().earliest_declared_start_for(*date);
      verdict.is_own_day = earliest != *date;
      if (last_with_rows >= earliest) verdict.period = last_with_rows;
    }
  }
}

// If the row for 12 March is held in the table, the row for the month of March must be held back
// too.  Otherwise the mart would count that day twice.
void PublishDecision::hold_periods_of_remnants() {
  for (const auto& [date, remnant] : verdicts_) {
    if (!remnant.state.hold || !remnant.period) continue;
    const auto period = verdicts_.find(remnant.period);
    if (period == verdicts_.end() || overrides_.releases_all_of(period->first)) continue;
    DateState& state = period->second.state;
    if (!state.hold) state = {remnant.state.hold, false, state.is_complete};
  }
}

void PublishDecision::decide(mart::RowsByDate rows) {
  // For a date that is taken by group, only the changed rows are known.  Assume that it has rows;
  // needs_all_rows() has excluded the dates where that matters.
  for (const auto& [date, counts] : rows_by_group_) {
    if (by_group_.contains(date)) rows[date] = {counts.published, 1};
  }
  verdicts_.clear();
  for (const auto& [date, counts] : rows) verdicts_[date].was_published = counts.published > 0;
  for (const BusinessDate date : totals_.dates().listed_dates()) verdicts_[date];
  for (const auto& [date, state] : before_) verdicts_[date];
  for (const mart::PendingMark& cause : work_.causes) {
    pg::check_for_interrupts();
    for (const DayRange range : cause.dates.ranges()) {
      const auto end = verdicts_.upper_bound(range.last);
      for (auto at = verdicts_.lower_bound(range.first); at != end; ++at)
        at->second.causes.push_back(&cause);
    }
    const auto undated = verdicts_.find(std::nullopt);
    if (cause.dates.has_undated() && undated != verdicts_.end())
      undated->second.causes.push_back(&cause);
  }

  find_remnants(rows);
  const catalog::PolicyOptions& options = rules_.policy().options;
  for (auto& [date, verdict] : verdicts_) {
    if (!date) continue;
    const auto counted = rows.find(date);
    DateState& state = verdict.state;
    state.is_complete = totals_.is_complete(*date, options.expected_scopes);
    const mart::RowCounts counts = counted != rows.end() ? counted->second : mart::RowCounts{};
    verdict.has_aged_out = counts.actual == 0 && work_.aged_out.contains(date);
    if (verdict.has_aged_out) continue;
    state.hold = hold_for(*date, verdict, counts);
    if (state.hold == Hold::horizon && options.past_horizon == catalog::PastHorizon::restate) {
      state.hold.reset();
      verdict.restates_final = true;
    }
    state.is_unpublished = options.publish == catalog::Publish::when_complete &&
                           !verdict.was_published && !state.is_complete && !state.hold &&
                           !overrides_.released.contains(date);
  }
  hold_periods_of_remnants();
  for (auto& [date, verdict] : verdicts_) verdict.protection = verdict.state.hold;
}

std::optional<mart::Change> PublishDecision::admit(const mart::Change& change) {
  Verdict& verdict = verdicts_.at(change.date);
  ++verdict.changes;
  std::optional<mart::Change> part;
  if (verdict.state.hold) {
    part = overridden_.of(change);
    const mart::Change rest{change.date, part ? part->actual : change.published, change.actual};
    const bool is_whole = rest.published == rest.actual ||
                          (part && rest.actual != nullptr &&
                           plan_.shape().same_measures(*rest.published, *rest.actual));
    if (!is_whole) {
      held_.add(restatement_of(plan_.shape(), rest));
      ++verdict.withheld;
    }
    if (part && !overrides_.new_columns.empty()) ++verdict.filled;
  } else if (verdict.state.is_unpublished) {
    ++verdict.withheld;
  } else {
    part = change;
    if (overridden_.only_fills(change)) ++verdict.filled;
  }
  if (part) ++verdict.applied;
  return part;
}

// The first fill of a table is not audited.  The exception is a table that replaces a dropped one:
// there, the dates that were already final in the dropped table are audited.  A date that is merely
// older than the horizon had no published figure to restate.
bool PublishDecision::is_audited(BusinessDate date) const {
  if (!overrides_.is_first_fill) return !verdicts_.at(date).has_aged_out;
  return overrides_.is_refill && rules_.policy().finality.is_settled(date);
}

std::vector<Day> PublishDecision::aged_out_dates() const {
  std::vector<Day> dates;
  for (const auto& [date, verdict] : verdicts_) {
    if (date && verdict.has_aged_out && verdict.applied > 0) dates.push_back(*date);
  }
  return dates;
}

DateSet PublishDecision::unprotected(const DateSet& dates) const {
  DateSet open;
  for (const BusinessDate date : dates.listed_dates()) {
    if (verdicts_.contains(date) && !verdicts_.at(date).protection) open.add(date);
  }
  return open;
}

// See "What counts as a restatement" in docs/audit.md.
bool PublishDecision::is_restatement(BusinessDate date, const Verdict& verdict) const {
  if (!date || !is_audited(date) || verdict.applied == verdict.filled) return false;
  const auto before = before_.find(*date);
  if (overrides_.is_first_fill || verdict.protection || verdict.restates_final ||
      overrides_.released.contains(date) || (before != before_.end() && before->second.hold)) {
    return true;
  }
  const bool waits = rules_.policy().options.publish == catalog::Publish::when_complete;
  if (!verdict.was_published && (waits || overrides_.is_adoption)) return false;
  return std::ranges::any_of(verdict.causes, [&](const mart::PendingMark* cause) {
    return is_change(cause) && cause->mark.kind != ChangeKind::backfill &&
           lateness_.is_late(*date, cause->mark);
  });
}

std::vector<audit::Cause> PublishDecision::deferred_causes_of(BusinessDate date) const {
  return deferred_.contains(date) ? deferred_.at(date) : std::vector<audit::Cause>{};
}

std::vector<audit::Cause> PublishDecision::with_causes(
    std::vector<audit::Cause> causes, const std::vector<const mart::PendingMark*>& marks) const {
  const bool is_explained = !causes.empty() || std::ranges::any_of(marks, is_change);
  for (const mart::PendingMark* cause : marks) {
    if (is_explained && !is_change(cause)) continue;
    const journal::Mark& mark = cause->mark;
    const auto like = std::ranges::find_if(causes, [&](const audit::Cause& known) {
      return known.kind == shown_kind(mark.kind) &&
             known.source == mark.via.value_or(mark.source) && known.written_by == mark.written_by;
    });
    if (like != causes.end()) {
      like->rows += mark.rows;
    } else {
      causes.push_back(
          {shown_kind(mark.kind), mark.via.value_or(mark.source), mark.written_by, mark.rows});
    }
  }
  if (causes.empty())
    causes.push_back({ChangeKind::touch, plan_.mart().id, pg::acting_role_name(), 0});
  return causes;
}

std::vector<audit::ChangedDate> PublishDecision::changed_dates() const {
  std::vector<audit::ChangedDate> dates;
  for (const auto& [date, verdict] : verdicts_) {
    if (verdict.applied == 0) continue;
    // A cascade or a new column changes a held date without publishing what was held on it.  So the
    // causes of the held difference are not causes of this change.
    const bool leaves_hold = verdict.protection && !overrides_.released.contains(date);
    const auto deferred = leaves_hold ? std::vector<audit::Cause>{} : deferred_causes_of(date);
    std::vector<const mart::PendingMark*> marks = verdict.causes;
    if (leaves_hold && !overrides_.is_cascade)
      std::erase_if(marks, [](const auto* it) { return it->mark.kind != ChangeKind::definition; });
    dates.push_back({date, verdict.applied, verdict.was_published, is_restatement(date, verdict),
                     with_causes(deferred, marks), deferred});
  }
  return dates;
}

bool PublishDecision::has_difference(BusinessDate date, const Verdict& verdict) const {
  if (verdict.withheld > 0) return true;
  const auto before = date && by_group_.contains(date) ? before_.find(*date) : before_.end();
  return before != before_.end() && before->second.hold &&
         holds_other_rows(plan_.mart().id, *date, touched_grains_);
}

Outcome PublishDecision::conclude() {
  Outcome outcome{plan_.mart(), work_,
                  dates_,       overrides_.is_first_fill ? DateSet{} : rules_.retired(),
                  by_group_,    touched_grains_,
                  verdicts_,    before_,
                  held_,        totals_};
  for (auto& [date, verdict] : verdicts_) {
    // With no difference, there is nothing to hold or to leave unpublished.
    if (!has_difference(date, verdict)) verdict.state = {{}, false, verdict.state.is_complete};
    if (verdict.state.hold || verdict.state.is_unpublished) {
      outcome.deferred[date] =
          with_causes(deferred_causes_of(date),
                      overrides_.is_cascade ? decltype(verdict.causes){} : verdict.causes);
    }
  }
  return outcome;
}

}  // namespace late_arrival::finality
