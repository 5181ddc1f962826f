#include "catalog/policy.hpp"

#include "catalog/installation.hpp"
#include "catalog/set_up_cache.hpp"
#include "catalog/store.hpp"

namespace late_arrival::catalog::policies {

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
      {row.optional<std::int32_t>(0), row.get<Day>(5), row.get<Day>(6)}};
  const auto from = row.get<std::vector<Day>>(7);
  const auto on = row.get<std::vector<Day>>(8);
  for (std::size_t i = 0; i < from.size(); ++i)
    policy.finality.reopenings.push_back({from[i], on.at(i)});

  if (!installation::is_current()) return policy;
  const auto period = store::read_set_up("SELECT period FROM policy WHERE mart_id = $1", mart)
                          .scalar<std::optional<Interval>>();
  if (period) policy.options.period = Period{period->month, period->day};
  return policy;
}

void save(TableId mart, const Policy& policy) {
  std::vector<Day> from;
  std::vector<Day> on;
  for (const Finality::Reopening& reopening : policy.finality.reopenings) {
    from.push_back(reopening.from);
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
             policy.finality.closed_through, policy.finality.aged_through, from, on);
  if (const std::optional<Period> period = options.period) {
    store::run(
        "UPDATE policy SET period = make_interval(months => $2, days => $3) WHERE mart_id = $1",
        mart, period->months, period->days);
  }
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
