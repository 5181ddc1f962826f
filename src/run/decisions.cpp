// The three ways to end a hold: release(), waive() and carry_forward().

#include <algorithm>

#include "catalog/approvers.hpp"
#include "catalog/installation.hpp"
#include "core/tolerance.hpp"
#include "finality/date_states.hpp"
#include "finality/evidence.hpp"
#include "finality/settlements.hpp"
#include "mart/additive.hpp"
#include "run/deciding.hpp"

namespace late_arrival::run {
namespace {

// A decision's arguments, and the held rows that they name once the mart has caught up.
class Decision {
 public:
  // `reason_at` is the position of the reason, which scope and expected_impact follow.
  Decision(const pg::Call& call, int reason_at, const char* function, bool cascades = false)
      : days_{call.days(1, 2)},
        named_{require_decidable(call.required<Oid>(0))},
        reason_{reason_from(call, reason_at, named_)},
        runs_{lock_to_decide({named_},
                             cascades ? mart::marts_above(named_.id) : std::vector<TableId>{})},
        plan_{catalog::marts::require(named_.id)},
        rules_{plan_},
        scope_{finality::Arguments{plan_}.scope(call.added(reason_at + 1, pg::object_of({})))},
        expected_{expected_from(call.optional<pg::Value>(reason_at + 2))} {
    runs_.catch_up(function);
    rows_.emplace(named_.id, dates(), scope_);
    require_expected(rows_->impact(), true);
  }

  [[nodiscard]] const mart::MartPlan& plan() const { return plan_; }
  [[nodiscard]] const finality::Rules& rules() const { return rules_; }

  void release(const pg::RowWriter& result) const {
    const finality::Scope scope = rows_to_restate();
    const finality::Reversal reversal{named_.id, dates_to_restate(), scope};
    RunRequest request{reason_, {}, audit::Action::release, days_, details()};
    request.overrides.released = rows_.value().dates();
    request.overrides.released.add(reversal.dates());
    request.overrides.scope = scope;
    const RunSummary summary = runs_.reconcile(plan_.mart(), request);
    // The run reads the source again, and a polled one may have changes that no poll has found.
    require_expected(summary.released.total(), false);
    add_summary(result, plan_.mart(), summary);
    if (reversal.size() == 0) return;
    pg::report(
        NOTICE,
        fmt::format(
            R"(the release also publishes {} of mart "{}" that had been waived or carried forward)",
            reversal.size() == 1 ? "1 row" : fmt::format("{} rows", reversal.size()), named_.name),
        "Their adjustments are reversed.");
  }

  // Runs the marts above, and releases the result in those that have final dates.  They have all
  // caught up on the same snapshot, so their only pending marks come from this release.
  void cascade(const pg::RowWriter& result) const {
    const std::vector<TableId> above = mart::marts_above(named_.id);
    for (const catalog::Mart& mart : runs_.marts()) {
      if (std::ranges::count(above, mart.id) == 0) continue;
      RunRequest request{reason_};
      if (catalog::policies::of_mart(mart.id).finality.applies()) {
        catalog::approvers::require_decider(mart);
        request.action = audit::Action::release;
        request.days = days_;
        request.details =
            pg::json_object({{"cascade_from", pg::to_value(pg::name_of(named_.table).sql())}});
        request.overrides.is_cascade = true;
      }
      const RunSummary summary = runs_.reconcile(mart, request);
      if (request.overrides.is_cascade || pg::can_read_all(GetUserId(), mart.table))
        add_summary(result, mart, summary);
    }
  }

  [[nodiscard]] std::int64_t settle(BusinessDate post_on, const std::vector<int>& measures) const {
    const finality::UndecidedRows& rows = rows_.value();
    if (rows.size() == 0) return 0;
    const audit::Adjustments adjustments;
    rows.settle(plan_.shape(), post_on, measures, adjustments);
    const audit::Run run{.reason = reason_,
                         .dates = static_cast<std::int32_t>(rows.dates().listed_dates().size()),
                         .action = post_on ? audit::Action::carry_forward : audit::Action::waive,
                         .days = days_,
                         .details = pg::with_member(details(), "post_on", pg::to_value(post_on))};
    const RunId id = audit::record(plan_.mart(), run, {.adjustments = &adjustments});

    const DateSet left =
        finality::undecided_dates(named_.id, rows.dates(), {}, pg::HeldSnapshot::latest());
    finality::attribute_evidence(plan_, rows.dates().without(left), {}, id);
    finality::attribute_evidence(plan_, left, scope_, id);
    return rows.size();
  }

 private:
  [[nodiscard]] DayRange dates() const { return {rules_.first_date_from(days_.first), days_.last}; }

  // A release normally also publishes rows that were waived or carried forward.  But the view
  // "held" does not show those, so a caller who passes expected_impact has not reviewed them.  The
  // release is then narrowed to the rows that are held.
  [[nodiscard]] finality::Scope rows_to_restate() const {
    const bool is_pinned = !expected_.is_null && rows_.value().size() > 0;
    if (!is_pinned ||
        finality::settled_dates(named_.id, DateSet{dates()}, pg::HeldSnapshot::latest()).empty())
      return scope_;
    return scope_.narrowed_to(rows_.value().grains());
  }

  // A range with an open end means "whatever is held".  It must not also publish every date on
  // which something was ever waived, so it covers only the dates that are held or were carried
  // forward.
  [[nodiscard]] DateSet dates_to_restate() const {
    if (is_finite(days_.first) && is_finite(days_.last)) return DateSet{dates()};
    DateSet wanted = finality::carried_dates(named_.id, dates());
    wanted.add(rows_.value().dates());
    return wanted;
  }

  [[nodiscard]] pg::Value details() const {
    return pg::json_object({{"scope", scope_.json()},
                            {"expected_impact", expected_},
                            {"impact", rows_.value().impact()}});
  }

  // An empty object would check nothing, which cannot be what the caller meant.
  [[nodiscard]] pg::Value expected_from(std::optional<pg::Value> given) const {
    if (!given) return pg::kNullJson;
    const finality::Arguments arguments{plan_};
    const pg::Value expected = arguments.figures(*given, "expected_impact");
    if (!pg::members_of(expected).empty()) return expected;
    throw arguments.invalid("expected_impact")
        .hint("Name at least one column, or pass NULL to decide on whatever is held.");
  }

  // Fails unless the impact is the expected one.  Floating-point sums differ a little each time
  // that they are computed, so they get a tolerance, and are skipped unless `checks_floats` is set.
  void require_expected(pg::Value impact, bool checks_floats) const {
    for (const auto& [name, member] : pg::members_of(expected_)) {
      const int at = finality::Arguments{plan_}.position_of(name);
      Numeric expected = pg::number_in(member);
      Numeric held = pg::number_in(pg::member_of(impact, name));
      if (plan_.shape().is_float(at)
              ? !checks_floats || nearly_equal(pg::to_double(expected), pg::to_double(held),
                                               plan_.shape().tolerance(at))
              : pg::is_zero(pg::subtract(expected, held))) {
        continue;
      }
      const bool may_see = pg::can_read_all(GetUserId(), named_.table);
      throw pg::Error{
          ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          fmt::format("held impact in mart \"{}\" is not the one that was reviewed", named_.name)}
          .detail(fmt::format("For \"{}\", {} was expected and {} is held.", name,
                              pg::shortest_text(expected),
                              may_see ? pg::shortest_text(held) : "something else"))
          .hint("Call late_arrival.reconcile, and review late_arrival.held again.");
    }
  }

  DayRange days_;
  catalog::Mart named_;
  std::string reason_;
  SharedSnapshot runs_;
  mart::MartPlan plan_;
  finality::Rules rules_;
  finality::Scope scope_;
  pg::Value expected_;
  std::optional<finality::UndecidedRows> rows_;
};

// The mart date on which to book an adjustment for that day.  Fails if the date is final.
Day open_date(const Decision& decision, Day day) {
  const mart::MartPlan& plan = decision.plan();
  const Day date = decision.rules().first_date_from(day);
  if (!decision.rules().is_final(date, plan.shape().today())) return date;
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                  fmt::format("cannot book an adjustment on {} in mart \"{}\"", pg::to_text(day),
                              plan.mart().name)}
      .detail("The date is final.")
      .hint("Give an open date as post_on.");
}

}  // namespace

SQL_FUNCTION(release) {
  catalog::installation::require_ready("late_arrival.release()");
  const auto cascades = call.added(6, false);
  const Decision decision{call, 3, "release", cascades};
  const pg::RowWriter rows = call.rows();
  decision.release(rows);
  if (cascades) decision.cascade(rows);
  return pg::kVoid;
}

SQL_FUNCTION(waive) {
  catalog::installation::require_ready("late_arrival.waive()");
  const Decision decision{call, 3, "waive"};
  return call.result(decision.settle(std::nullopt, decision.plan().shape().measures()));
}

SQL_FUNCTION(carry_forward) {
  catalog::installation::require_ready("late_arrival.carry_forward()");
  const Day day = finite_day(call, 3);
  const Decision decision{call, 4, "carry_forward"};
  const std::vector<int> measures = mart::additive_measures(decision.plan());
  if (measures.empty()) {
    throw pg::Error{ERRCODE_FEATURE_NOT_SUPPORTED,
                    fmt::format("mart \"{}\" has nothing that can be carried forward",
                                decision.plan().mart().name)}
        .detail("None of its columns is a sum or a count.")
        .hint("Release the difference, or waive it.");
  }
  return call.result(decision.settle(open_date(decision, day), measures));
}

}  // namespace late_arrival::run
