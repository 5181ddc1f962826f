// What is still to come for a source: completeness() and suggest_horizon().

#include "core/lags.hpp"
#include "insight/arrivals.hpp"
#include "pg/memory.hpp"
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
  return DatumGetFloat8(
      pg::call([&] { return DirectFunctionCall1(numeric_float8_no_overflow, numeric.datum); }));
}

}  // namespace

SQL_FUNCTION(completeness) {
  const catalog::Source source = require_readable(call.required<Oid>(0));
  const Day as_of = call.optional<Day>(1).value_or(today_in(source));
  const std::optional<std::string> measure = call.optional<std::string>(2);
  if (!is_finite(as_of)) {
    throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE, "argument \"as_of\" must be a finite date"}
        .hint("Leave it out to mean today.");
  }
  const bool has_arrivals = source.config.arrived_at.has_value();
  if (measure && !has_arrivals) {
    throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    fmt::format("table \"{}\" does not say when its rows arrived",
                                pg::name_of(source.table).name)}
        .hint("Track it with arrived_at, or leave the measure out to count rows.");
  }

  // Without arrived_at, the rows from before tracking began are not on record, so no date from
  // before then can be trusted.
  const std::vector<Estimate> estimates =
      chain_ladder(has_arrivals ? arrivals_in_table(source, measure) : counted_inserts(source),
                   {as_of, has_arrivals ? source.config.late_after : 0, pg::check_for_interrupts});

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
