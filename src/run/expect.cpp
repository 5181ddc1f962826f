// Stating control totals: expect().

#include "audit/audit.hpp"
#include "catalog/installation.hpp"
#include "catalog/locks.hpp"
#include "finality/arguments.hpp"
#include "finality/rules.hpp"
#include "finality/stored_totals.hpp"
#include "journal/journal.hpp"
#include "update/resume.hpp"

namespace late_arrival::run {
namespace {

void require_own_date(const mart::MartPlan& plan, Day date) {
  const finality::Rules rules{plan};
  const auto refuse = [&](const char* why, const std::string& hint) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("mart \"{}\" cannot have a control total for {}", plan.mart().name,
                                pg::to_text(date))}
        .detail(why)
        .hint(hint);
  };
  if (!is_finite(date)) refuse("The date is infinite.", "Undated rows have no control totals.");
  if (rules.is_retired(date))
    refuse("The date is retired.", "Its rows may be gone, so compare with the table.");
  if (const Day own = rules.date_holding(date); own != date) {
    refuse("The day lies within one of its periods.",
           fmt::format("State the total for {}.", pg::to_text(own)));
  }
}

// As the audit shows it.  NULL for no total.
pg::Value described(const std::optional<finality::Expectation>& total) {
  if (!total) return pg::kNullJson;
  return pg::json_object({{"totals", total->totals}, {"tolerance", total->tolerance}});
}

bool is_same_total(const std::optional<finality::Expectation>& left,
                   const std::optional<finality::Expectation>& right) {
  return pg::json_equal(pg::json_member(described(left)), pg::json_member(described(right)));
}

// Someone could make a date match by changing its control total, so replacing or removing a total
// is recorded in the audit.  That needs the mart's lock.  Stating a new total does not, and so does
// not wait for a run.
void replace_total(const catalog::Mart& mart, Day date, pg::Value scope,
                   const std::optional<finality::Expectation>& wanted) {
  if (is_same_total(finality::find_expectation(mart.id, date, scope), wanted)) return;
  update::resume();
  catalog::locks::acquire(catalog::locks::Purpose::mart, mart.id);
  const std::optional<finality::Expectation> before =
      finality::find_expectation(mart.id, date, scope);
  if (is_same_total(before, wanted)) return;
  finality::remove_expectation(mart.id, date, scope);
  if (wanted) finality::add_expectation(mart.id, *wanted);

  audit::Run run{.action = audit::Action::expect, .days = {date, date}};
  run.details = pg::json_object(
      {{"scope", scope}, {"before", described(before)}, {"after", described(wanted)}});
  audit::record(mart, run);
}

}  // namespace

SQL_FUNCTION(expect) {
  catalog::installation::require_ready("late_arrival.expect()");
  const catalog::Mart mart = catalog::marts::require(call.required<Oid>(0));
  pg::require_ownership(mart.table);
  catalog::marts::require_dates(mart);
  const mart::MartPlan plan{mart};
  const auto date = call.required<Day>(1);
  const finality::Arguments arguments{plan};
  const pg::Value scope = arguments.scope(call.required<pg::Value>(3));

  std::optional<finality::Expectation> wanted;
  if (const std::optional<pg::Value> given = call.optional<pg::Value>(2)) {
    require_own_date(plan, date);
    wanted = {date, scope, arguments.figures(*given, "totals"),
              arguments.figures(call.required<pg::Value>(4), "tolerance")};
    arguments.require_tolerances_fit(wanted->totals, wanted->tolerance);
  }
  if (!wanted || !finality::add_expectation(mart.id, *wanted))
    replace_total(mart, date, scope, wanted);
  journal::touch_mart(mart.id, ChangeKind::recheck, DateSet{date});
  return pg::kVoid;
}

}  // namespace late_arrival::run
