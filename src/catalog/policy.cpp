#include "catalog/policy.hpp"

#include "catalog/set_up_cache.hpp"
#include "catalog/store.hpp"

namespace late_arrival::catalog::policies {
namespace {

// A set of days is stored as its last day, and the gaps before that day.  For example, a mart that
// is closed through June with March reopened has the last day 30 June and one gap.
Day last_of(const DateSet& days) { return days.empty() ? kOpenStart : days.lasts().back(); }

DateSet gaps_in(const DateSet& days) {
  return DateSet{DayRange{kOpenStart, last_of(days)}}.without(days);
}

DateSet days_between(const std::vector<Day>& firsts, const std::vector<Day>& lasts) {
  DateSet days;
  for (std::size_t i = 0; i < firsts.size(); ++i) days.add(DayRange{firsts[i], lasts.at(i)});
  return days;
}

// Version 0.1.0 has none of these columns.
void read_later_columns(TableId mart, Policy& policy) {
  const pg::Row row = store::read_set_up(R"(
      SELECT period, reopened_to,
             ARRAY(SELECT lower(r) FROM unnest(not_closed) r), ARRAY(SELECT upper(r) - 1 FROM unnest(not_closed) r),
             ARRAY(SELECT lower(r) FROM unnest(not_aged) r), ARRAY(SELECT upper(r) - 1 FROM unnest(not_aged) r)
      FROM policy WHERE mart_id = $1)",
                                         mart)
                          .front();
  if (const auto period = row.optional<Interval>(0))
    policy.options.period = Period{period->month, period->day};
  const auto days = [&](int at) { return row.get<std::vector<Day>>(at); };
  Finality& finality = policy.finality;
  for (std::size_t i = 0; const Day last : days(1)) finality.reopenings.at(i++).days.last = last;
  finality.closed = finality.closed.without(days_between(days(2), days(3)));
  finality.aged = finality.aged.without(days_between(days(4), days(5)));
}

void save_later_columns(TableId mart, const Policy& policy) {
  std::vector<Day> lasts;
  lasts.reserve(policy.finality.reopenings.size());
  for (const Finality::Reopening& reopening : policy.finality.reopenings)
    lasts.push_back(reopening.days.last);
  const std::optional<Period> period = policy.options.period;
  const DateSet not_closed = gaps_in(policy.finality.closed);
  const DateSet not_aged = gaps_in(policy.finality.aged);
  store::run(R"(
      UPDATE policy
      SET period = make_interval(months => $2, days => $3), reopened_to = $4,
          not_closed = (SELECT coalesce(range_agg(daterange(a, b, '[]')), '{}') FROM unnest($5, $6) r (a, b)),
          not_aged = (SELECT coalesce(range_agg(daterange(a, b, '[]')), '{}') FROM unnest($7, $8) r (a, b))
      WHERE mart_id = $1)",
             mart, period ? std::optional{period->months} : std::nullopt,
             period ? std::optional{period->days} : std::nullopt, lasts, not_closed.firsts(),
             not_closed.lasts(), not_aged.firsts(), not_aged.lasts());
}

}  // namespace

bool exists(TableId mart) {
  return !store::run("SELECT FROM policy WHERE mart_id = $1", mart).empty();
}

Policy of_mart(TableId mart) {
  const pg::Result rows = store::read_set_up(R"(
      SELECT horizon, past_horizon = 'hold', declared_close, publish = 'always', expected_scopes,
             closed_through, aged_through, reopened_from, reopened_on
      FROM policy WHERE mart_id = $1)",
                                             mart);
  if (rows.empty()) return {};
  const pg::Row row = rows.front();
  Policy policy{
      {row.optional<std::int32_t>(0), row.get<bool>(1) ? PastHorizon::hold : PastHorizon::restate,
       row.optional<Day>(2), row.get<bool>(3) ? Publish::always : Publish::when_complete,
       row.get<std::int32_t>(4)},
      {row.optional<std::int32_t>(0), DateSet{DayRange{kOpenStart, row.get<Day>(5)}},
       DateSet{DayRange{kOpenStart, row.get<Day>(6)}}}};
  const auto from = row.get<std::vector<Day>>(7);
  const auto on = row.get<std::vector<Day>>(8);
  for (std::size_t i = 0; i < from.size(); ++i)
    policy.finality.reopenings.push_back({{from[i], kOpenEnd}, on.at(i)});
  if (!store::awaits_update()) read_later_columns(mart, policy);
  return policy;
}

void save(TableId mart, const Policy& policy) {
  std::vector<Day> from;
  std::vector<Day> on;
  for (const Finality::Reopening& reopening : policy.finality.reopenings) {
    from.push_back(reopening.days.first);
    on.push_back(reopening.on);
  }
  const PolicyOptions& options = policy.options;
  store::run("DELETE FROM policy WHERE mart_id = $1", mart);
  store::run(R"(
      INSERT INTO policy (mart_id, horizon, past_horizon, publish, expected_scopes, declared_close,
                          closed_through, aged_through, reopened_from, reopened_on)
      VALUES ($1, $2, CASE WHEN $3 THEN 'hold' ELSE 'restate' END,
              CASE WHEN $4 THEN 'always' ELSE 'when_complete' END, $5, $6, $7, $8, $9, $10))",
             mart, policy.finality.horizon, options.past_horizon == PastHorizon::hold,
             options.publish == Publish::always, options.expected_scopes, options.closed_through,
             last_of(policy.finality.closed), last_of(policy.finality.aged), from, on);
  if (!store::awaits_update()) save_later_columns(mart, policy);
}

Day retired_before(TableId source) {
  const pg::Result rows =
      store::read_set_up("SELECT retired_before FROM retention WHERE source_id = $1", source);
  return rows.empty() ? kOpenStart : rows.scalar<Day>();
}

void retire(TableId source, Day before) {
  store::run(R"(
      INSERT INTO retention AS r (source_id, retired_before) VALUES ($1, $2)
      ON CONFLICT (source_id) DO UPDATE SET retired_before = greatest(r.retired_before, $2))",
             source, before);
}

}  // namespace late_arrival::catalog::policies
