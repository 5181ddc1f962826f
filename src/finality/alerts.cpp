#include "finality/alerts.hpp"

#include "audit/alerts.hpp"
#include "finality/rules.hpp"
#include "finality/stored_totals.hpp"

namespace late_arrival::finality {
namespace {

const char* explanation_of(Hold hold) {
  if (hold == Hold::closed) return "is held, because the date is closed";
  if (hold == Hold::horizon) return "is held, because the date is past its horizon";
  return "is held, because its rows went with a partition";
}

void alert(const catalog::Mart& mart, std::string_view kind, Day date, std::int64_t rows,
           const char* what) {
  audit::raise({kind, mart.id,
                fmt::format("a change to {} in mart \"{}\" {}", pg::to_text(date), mart.name, what),
                date, rows});
}

// The row count for an alert: the number of source rows that were written for the date, or else the
// number of mart rows that differ.
std::int64_t rows_behind(const Verdict& verdict) {
  std::int64_t rows = 0;
  for (const mart::PendingMark* cause : verdict.causes) {
    if (cause->mark.kind != ChangeKind::dimension) rows += cause->mark.rows;
  }
  return rows > 0 ? rows : verdict.changes;
}

// Alerts about inserts and updates on retired dates.  Deletes raise nothing, since dates are
// retired so that their rows can be purged.
void alert_retired(const Outcome& outcome) {
  std::map<Day, std::int64_t> rows_by_date;
  for (const mart::PendingMark& cause : outcome.work.causes) {
    const ChangeKind kind = cause.mark.kind;
    if (!stands_for_rows(kind) || kind == ChangeKind::deleted || kind == ChangeKind::rebuilt ||
        kind == ChangeKind::dimension)
      continue;
    const std::vector<DayRange> retired = cause.dates.intersection(outcome.retired).ranges();
    if (!retired.empty() && cause.dates.can_be_listed())
      rows_by_date[retired.front().first] += cause.mark.rows;
  }
  for (const auto& [date, rows] : rows_by_date) {
    audit::raise(
        {"retired", outcome.mart.id,
         fmt::format("a change to {} is left out of mart \"{}\", because the date is retired",
                     pg::to_text(date), outcome.mart.name),
         date, rows});
  }
}

}  // namespace

void raise_alerts(const Outcome& outcome, const DateSet& newly_held) {
  alert_retired(outcome);
  const DateSet with_totals = outcome.totals.dates();
  for (const auto& [date, verdict] : outcome.verdicts) {
    if (!date) continue;
    const std::int64_t rows = rows_behind(verdict);
    if (verdict.protection && newly_held.contains(date)) {
      alert(outcome.mart, "held", *date, rows, explanation_of(*verdict.protection));
    }
    if (verdict.restates_final && verdict.changes > 0) {
      alert(outcome.mart, "restated", *date, rows,
            "was applied although the date is past its horizon");
    }
    const auto before = outcome.before.find(*date);
    if (before != outcome.before.end() && before->second.is_complete &&
        !verdict.state.is_complete && with_totals.contains(date)) {
      alert(outcome.mart, "control_total", *date, rows,
            "leaves it no longer matching its control totals");
    }
  }
}

void alert_final_mismatches(const mart::MartPlan& plan, pg::Instant since, const DateSet& pending) {
  const catalog::Mart& mart = plan.mart();
  if (!catalog::policies::of_mart(mart.id).finality.applies()) return;
  std::vector<Day> dates = mismatched_dates(mart.id, kOpenEnd);
  if (!dates.empty()) {
    const Rules rules{plan};
    const Day today = plan.shape().today();
    std::erase_if(dates, [&](Day date) { return !rules.is_final(date, today); });
  }
  for (const Day date : exchange_final_mismatches(mart.id, dates, pending)) {
    const audit::Alert alert{
        "control_total", mart.id,
        fmt::format("{} in mart \"{}\" is final, but does not match its control totals",
                    pg::to_text(date), mart.name),
        date};
    if (!audit::was_raised_on_date(alert, since)) audit::raise(alert);
  }
}

}  // namespace late_arrival::finality
