// What is still to come for a source: nowcast(), backtest(), completeness() and suggest_horizon().

#include "core/chain_ladder.hpp"
#include "core/lags.hpp"
#include "core/nowcast.hpp"
#include "insight/arrivals.hpp"
#include "pg/memory.hpp"
#include "pg/numeric.hpp"
#include "pg/table.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::insight {
namespace {

catalog::Source require_readable(Oid table) {
  catalog::Source source = catalog::sources::require_tracked(table);
  const Oid role = GetUserId();
  if (pg::can_read_all(role, table) && DatumGetBool(pg::call([&] {
        return DirectFunctionCall2(has_schema_privilege_id, get_rel_namespace(table),
                                   CStringGetTextDatum("USAGE"));
      }))) {
    return source;
  }
  throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE,
                  fmt::format("permission denied for table {}", pg::name_of(table).name)}
      .hint("This needs SELECT on the whole table, with no row security in effect.");
}

Day today_in(const catalog::Source& source) {
  const pg::Instant now{GetCurrentStatementStartTimestamp()};
  return pg::TimeZone::named(source.config.time_zone).day_of(now);
}

// To 15 significant digits.
pg::Value to_numeric(std::optional<double> number) {
  if (!number) return {NUMERICOID};
  return {NUMERICOID,
          pg::call([&] { return DirectFunctionCall1(float8_numeric, Float8GetDatum(*number)); }),
          false};
}

double to_double(pg::Value numeric) {
  return pg::to_double(pg::call([&] { return DatumGetNumeric(numeric.datum); }));
}

Day as_of_in(const pg::Call& call, const catalog::Source& source) {
  const Day as_of = call.optional<Day>(1).value_or(today_in(source));
  if (is_finite(as_of)) return as_of;
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE, "argument \"as_of\" must be a finite date"}.hint(
      "Leave it out to mean today.");
}

double level_in(const pg::Call& call, int position) {
  const double level = to_double(call.required<pg::Value>(position));
  if (level > 0 && level < 1) return level;
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE, "argument \"level\" must be above 0 and below 1"}
      .hint("It is the share of final figures that the interval should hold: 0.8 means 80%.");
}

// The last digits of an estimate are the noise of its arithmetic, so it shows only 12.  That must
// not put it on the other side of the figure so far, which has more.
pg::Value estimate_to_numeric(double estimate, double so_far) {
  const double rounded = std::strtod(fmt::format("{:.11e}", estimate).c_str(), nullptr);
  return to_numeric(std::abs(estimate - so_far) <= std::abs(so_far) * 1e-11 ? so_far : rounded);
}

// To six decimals.
pg::Value share_to_numeric(double part, double whole) {
  return to_numeric(whole > 0 ? std::optional{std::round(part / whole * 1e6) / 1e6} : std::nullopt);
}

}  // namespace

SQL_FUNCTION(nowcast) {
  const catalog::Source source = require_readable(call.required<Oid>(0));
  const Day as_of = as_of_in(call, source);
  const ForecastOptions options{as_of, level_in(call, 3), pg::check_for_interrupts,
                                as_of == today_in(source)};
  const std::vector<Forecast> forecasts =
      nowcast(arrivals_of(source, call.optional<std::string>(2), options.as_of), options);

  const pg::RowWriter rows = call.rows();
  const pg::Value none{NUMERICOID};
  for (const auto& [date, so_far, expected, interval] : forecasts) {
    rows.add(date, to_numeric(so_far), expected ? estimate_to_numeric(*expected, so_far) : none,
             interval ? estimate_to_numeric(interval->low, so_far) : none,
             interval ? estimate_to_numeric(interval->high, so_far) : none);
  }
  return pg::kVoid;
}

SQL_FUNCTION(backtest) {
  const catalog::Source source = require_readable(call.required<Oid>(0));
  const ForecastOptions options{today_in(source), level_in(call, 2), pg::check_for_interrupts};
  const std::vector<Accuracy> accuracies =
      backtest(arrivals_of(source, call.optional<std::string>(1), options.as_of), options);

  const pg::RowWriter rows = call.rows();
  std::int32_t age = 0;
  for (const Accuracy& accuracy : accuracies) {
    rows.add(age++, accuracy.estimates, share_to_numeric(accuracy.raw_error, accuracy.final),
             share_to_numeric(accuracy.error, accuracy.final),
             share_to_numeric(static_cast<double>(accuracy.covered),
                              static_cast<double>(accuracy.intervals)));
  }
  return pg::kVoid;
}

SQL_FUNCTION(completeness) {
  const catalog::Source source = require_readable(call.required<Oid>(0));
  const Day as_of = as_of_in(call, source);
  // Without arrived_at, the rows from before tracking began are not on record, so no date from
  // before then can be trusted.
  const std::vector<Estimate> estimates = chain_ladder(
      arrivals_of(source, call.optional<std::string>(2), as_of),
      {as_of, source.config.arrived_at ? source.config.late_after : 0, pg::check_for_interrupts});

  const pg::RowWriter rows = call.rows();
  const pg::ScratchContext scratch;
  for (const Estimate& estimate : estimates) {
    pg::check_for_interrupts();
    const pg::ContextSwitch per_row = scratch.fresh();
    rows.add(estimate.date, to_numeric(estimate.so_far), to_numeric(estimate.expected),
             to_numeric(estimate.fraction));
  }
  return pg::kVoid;
}

SQL_FUNCTION(suggest_horizon) {
  const catalog::Source source = require_readable(call.required<Oid>(0));
  const double coverage = to_double(call.required<pg::Value>(1));
  if (const bool is_share = coverage > 0 && coverage <= 1; !is_share) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                    "argument \"coverage\" must be above 0 and at most 1"}
        .hint("It is a share of the writes: 0.99 means 99%.");
  }

  const Day today = today_in(source);
  Day oldest = today;
  Lags lags;
  for (const Arrival& writes : counted_writes(source)) {
    pg::check_for_interrupts();
    lags.add(writes.arrived - writes.date, static_cast<std::int64_t>(writes.amount));
    oldest = std::min(oldest, writes.date);
  }
  const std::optional<std::int64_t> horizon = suggest_horizon(lags, coverage, today - oldest);
  return call.result(horizon ? std::optional{static_cast<std::int32_t>(*horizon)} : std::nullopt);
}

}  // namespace late_arrival::insight
