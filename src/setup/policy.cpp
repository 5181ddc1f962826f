#include "setup/policy.hpp"

#include "catalog/approvers.hpp"
#include "finality/date_states.hpp"
#include "finality/evidence.hpp"
#include "finality/rules.hpp"
#include "finality/settlements.hpp"
#include "finality/stored_totals.hpp"
#include "journal/journal.hpp"
#include "pg/time_zone.hpp"
#include "run/deciding.hpp"

namespace late_arrival::setup {
namespace {

Day today_of(const catalog::Mart& mart) {
  return pg::TimeZone::named(mart.config.time_zone).day_of(pg::clock_now());
}

std::optional<Period> period_from(const pg::Call& call, const std::string& mart) {
  const std::optional<Interval> given = call.optional<Interval>(11);
  if (!given) return std::nullopt;
  if (pg::length_of(*given) > 0 && given->month >= 0 && given->day >= 0 && given->time >= 0 &&
      given->time % USECS_PER_DAY == 0) {
    return Period{given->month,
                  given->day + static_cast<std::int32_t>(given->time / USECS_PER_DAY)};
  }
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                  fmt::format("invalid period for mart \"{}\"", mart)}
      .hint("Give whole days or months, from 1 day to 100 years, as in '4 weeks' or '1 month'.");
}

DateSet final_dates_of(const catalog::Mart& mart) {
  const mart::MartPlan plan{mart};
  DateSet dates = finality::held_dates(mart.id, kAllDays);
  plan.read_table(DateSet::everything(), pg::HeldSnapshot::of_transaction(),
                  [&](TupleTableSlot& row) { dates.add(plan.shape().date_of(row)); });
  const finality::Rules rules{plan};
  DateSet final_dates;
  for (const BusinessDate date : dates.listed_dates()) {
    if (rules.is_final(date, today_of(mart))) final_dates.add(date);
  }
  return final_dates;
}

}  // namespace

catalog::PolicyOptions policy_from(const pg::Call& call, const std::string& mart,
                                   const catalog::MartConfig& config) {
  const auto require = [&](bool is_valid, const char* argument, const char* hint) {
    if (is_valid) return;
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    fmt::format("invalid {} for mart \"{}\"", argument, mart)}
        .hint(hint);
  };
  const auto past_horizon = call.required<std::string>(7);
  const auto publish = call.required<std::string>(9);
  const catalog::PolicyOptions options{
      call.optional<std::int32_t>(6),
      past_horizon == "hold" ? catalog::PastHorizon::hold : catalog::PastHorizon::restate,
      call.optional<Day>(8),
      publish == "always" ? catalog::Publish::always : catalog::Publish::when_complete,
      call.required<std::int32_t>(10),
      period_from(call, mart)};
  require(options.horizon.value_or(0) >= 0, "horizon", "Give a number of days, or NULL for none.");
  require(past_horizon == "hold" || past_horizon == "restate", "past_horizon",
          "Use 'hold' or 'restate'.");
  require(is_finite(options.closed_through.value_or(Day{})), "closed_through",
          "Give a finite date.");
  require(publish == "always" || publish == "when_complete", "publish",
          "Use 'always' or 'when_complete'.");
  require(options.expected_scopes >= 1, "expected_scopes",
          "A complete date needs at least one control total.");
  require(config.date_column || options == catalog::PolicyOptions{}, "finality",
          "Only a mart with a date column can have final dates.");
  return options;
}

void apply_policy(const catalog::Mart& mart, const catalog::PolicyOptions& options) {
  catalog::Policy policy = catalog::policies::of_mart(mart.id);
  const catalog::PolicyOptions before = std::exchange(policy.options, options);
  policy.finality.set_horizon(options.horizon, today_of(mart));
  const bool closes = options.closed_through && options.closed_through != before.closed_through &&
                      !policy.finality.is_closed_through(*options.closed_through);
  // Each of these closes dates, or lets changes through to those that are final.
  if (closes || options.period != before.period ||
      (options.past_horizon == catalog::PastHorizon::restate &&
       options.past_horizon != before.past_horizon)) {
    catalog::approvers::require_decider(mart);
  }
  if (closes) policy.finality.close(*options.closed_through);
  catalog::policies::save(mart.id, policy);

  if (closes) {
    run::record_close(mart::MartPlan{mart}, *options.closed_through, "create_mart");
  } else if (options.horizon != before.horizon) {
    finality::request_evidence(mart::MartPlan{mart}, policy.finality.applies());
  }
  if (options.expected_scopes != before.expected_scopes) {
    journal::touch_mart(mart.id, ChangeKind::recheck);
  } else if (options.publish != before.publish || options.past_horizon != before.past_horizon) {
    journal::touch_mart(mart.id, ChangeKind::recheck, finality::deferred_dates(mart.id, kAllDays));
  }
}

// The first run applies the pending changes under the old policy, which was in force when they were
// written.
void change_policy(const catalog::Mart& mart, const catalog::PolicyOptions& options) {
  const std::vector<catalog::Mart> locked = run::lock_runnable({mart.id});
  for (const catalog::Mart& due : locked) run::reconcile(due, {"create_mart"});

  // If the period gets longer, some dates that were final turn out to be still running.  The audit
  // records that as a reopening.
  const bool moves_ends = options.period != catalog::policies::of_mart(mart.id).options.period;
  const DateSet were_final = moves_ends ? final_dates_of(mart) : DateSet{};
  apply_policy(mart, options);
  if (const DateSet reopened =
          were_final.empty() ? were_final : were_final.without(final_dates_of(mart));
      !reopened.empty()) {
    const DayRange days{reopened.firsts().front(), kOpenEnd};
    audit::record(mart, {.reason = "create_mart changed the period",
                         .action = audit::Action::reopen,
                         .days = days});
    journal::touch_mart(mart.id, ChangeKind::recheck, finality::deferred_dates(mart.id, days));
  }
  run::reconcile(mart, {"create_mart"});
}

void require_known_dates(const catalog::Mart& mart, const std::vector<std::string>& had) {
  const std::optional<std::string>& column = mart.config.date_column;
  const Finality finality = catalog::policies::of_mart(mart.id).finality;
  if (!finality.has_settled_days() || (column && std::ranges::count(had, *column) > 0)) return;
  throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  fmt::format("cannot change the date column of mart \"{}\"", mart.name)}
      .detail("Its table has final rows, which would get other dates or none.")
      .hint("Adopt it with its earlier date column, then reopen it or call drop_mart with forget.");
}

void require_same_dates(const catalog::Mart& mart, const catalog::MartConfig& wanted) {
  if (wanted.date_column == mart.config.date_column ||
      !catalog::policies::of_mart(mart.id).finality.applies()) {
    return;
  }
  // A mart that has lost its date column is broken, and the audit has recorded the loss.
  DateSet dates;
  pg::attempt([&] { dates = final_dates_of(mart); });
  if (dates.empty()) return;
  throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  fmt::format("cannot change the date column of mart \"{}\"", mart.name)}
      .detail("Its final rows would get other dates, and might no longer be final.")
      .hint(fmt::format("Reopen it from {} first, or create another mart.",
                        pg::to_text(dates.firsts().front())));
}

void suspend_policy(const catalog::Mart& mart) {
  catalog::Policy policy = catalog::policies::of_mart(mart.id);
  policy.finality.set_horizon(std::nullopt, today_of(mart));
  catalog::policies::save(mart.id, policy);
  finality::forget_dates(mart.id, DateSet::everything());
}

void forget_policy(TableId mart) {
  catalog::policies::save(mart, {});
  catalog::approvers::save(mart, {});
  finality::forget_totals(mart);
  finality::forget_settlements(mart, DateSet::everything());
  finality::discard_held_evidence(mart, DateSet::everything());
}

}  // namespace late_arrival::setup
