#include "finality/stored_totals.hpp"

#include <algorithm>

#include "catalog/store.hpp"
#include "pg/table_writer.hpp"

namespace late_arrival::finality {

bool add_expectation(TableId mart, const Expectation& expectation) {
  return catalog::store::run_at(pg::HeldSnapshot::of_transaction(), R"(
      INSERT INTO expectation (mart_id, business_date, scope, totals, tolerance)
      VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING)",
                                mart, expectation.date, expectation.scope, expectation.totals,
                                expectation.tolerance)
             .processed() > 0;
}

std::optional<Expectation> find_expectation(TableId mart, Day date, pg::Value scope) {
  const pg::Result rows = catalog::store::run(
      "SELECT totals, tolerance FROM expectation WHERE mart_id = $1 AND business_date = $2 AND "
      "scope = $3",
      mart, date, scope);
  if (rows.empty()) return std::nullopt;
  return Expectation{date, scope, rows.front().get<pg::Value>(0), rows.front().get<pg::Value>(1)};
}

void remove_expectation(TableId mart, Day date, pg::Value scope) {
  catalog::store::run(
      "DELETE FROM expectation WHERE mart_id = $1 AND business_date = $2 AND scope = $3", mart,
      date, scope);
}

bool has_expectations(TableId mart) {
  return !catalog::store::run("SELECT FROM expectation WHERE mart_id = $1 LIMIT 1", mart).empty();
}

std::vector<Expectation> load_expectations(TableId mart, const DateSet& dates,
                                           const pg::HeldSnapshot& snapshot) {
  std::vector<Expectation> expectations;
  const auto add = [&](const pg::IndexScan& row) {
    const auto json = [&](int column) { return pg::copy_of(row.get<pg::Value>(column)); };
    expectations.push_back({row.get<Day>(1), json(2), json(3), json(4)});
  };
  catalog::store::for_each_on(
      mart, dates, "expectation", "expectation_pkey",
      std::array{"mart_id", "business_date", "scope", "totals", "tolerance"}, snapshot, add);
  return expectations;
}

std::vector<Day> expected_dates(TableId mart, const pg::HeldSnapshot& snapshot) {
  return catalog::store::run_at(
             snapshot, "SELECT DISTINCT business_date FROM expectation WHERE mart_id = $1", mart)
      .column<Day>();
}

void replace_checked_totals(TableId mart, const DateSet& dates,
                            const std::vector<CheckedTotal>& totals) {
  catalog::store::run(R"(
      DELETE FROM checked_total USING unnest($2, $3) AS wanted(first_day, last_day)
      WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day)",
                      mart, dates.firsts(), dates.lasts());
  pg::TableWriter table{
      catalog::store::relation("checked_total"),
      {"mart_id", "business_date", "scope", "expected", "actual", "matches", "rows_outside"}};
  for (const CheckedTotal& total : totals) {
    table.add(mart, total.date, total.scope, total.expected, total.actual, total.matches,
              total.rows_outside);
  }
}

// The views call this even before ALTER EXTENSION UPDATE, when the table is still that of version
// 0.1.0 and has no column rows_outside.  So that column is read through to_jsonb().
std::vector<CheckedTotal> load_checked_totals(TableId mart, const DateSet& dates,
                                              const pg::HeldSnapshot& snapshot) {
  std::vector<CheckedTotal> totals;
  for (const pg::Row& row : catalog::store::run_at(snapshot, R"(
      SELECT business_date, scope, expected, actual, matches, (to_jsonb(c) ->> 'rows_outside')::bigint
      FROM unnest($2, $3) AS wanted(first_day, last_day),
      LATERAL (SELECT * FROM checked_total
               WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day OFFSET 0) c
      WHERE EXISTS (SELECT FROM expectation e
                    WHERE (e.mart_id, e.business_date, e.scope) = ($1, c.business_date, c.scope) OFFSET 0))",
                                                   mart, dates.firsts(), dates.lasts())) {
    totals.push_back({row.get<Day>(0), row.get<pg::Value>(1), row.get<pg::Value>(2),
                      row.get<pg::Value>(3), row.get<bool>(4), row.optional<std::int64_t>(5)});
  }
  return totals;
}

std::vector<Day> mismatched_dates(TableId mart, Day through) {
  return catalog::store::run(R"(
      SELECT DISTINCT business_date FROM checked_total c
      WHERE mart_id = $1 AND business_date <= $2 AND NOT matches
        AND EXISTS (SELECT FROM expectation e
                    WHERE (e.mart_id, e.business_date, e.scope) = ($1, c.business_date, c.scope) OFFSET 0)
      ORDER BY 1)",
                             mart, through)
      .column<Day>();
}

std::vector<Day> exchange_final_mismatches(TableId mart, std::vector<Day> dates,
                                           const DateSet& unsure) {
  const std::vector<Day> before =
      catalog::store::run("SELECT business_date FROM final_mismatch WHERE mart_id = $1 ORDER BY 1",
                          mart)
          .column<Day>();
  std::erase_if(dates, [&](Day date) {
    return unsure.contains(date) && !std::ranges::binary_search(before, date);
  });
  std::vector<Day> added;
  if (before == dates) return added;
  std::ranges::set_difference(dates, before, std::back_inserter(added));
  catalog::store::run(R"(
      WITH gone AS (DELETE FROM final_mismatch WHERE mart_id = $1 AND business_date <> ALL ($2))
      INSERT INTO final_mismatch (mart_id, business_date) SELECT $1, unnest($3))",
                      mart, dates, added);
  return added;
}

void rename_in_totals(TableId mart, pg::Value renames) {
  catalog::store::run(R"(
      WITH stated AS (
        UPDATE expectation
        SET scope = renamed(scope, ARRAY[$2]), totals = renamed(totals, ARRAY[$2]),
            tolerance = renamed(tolerance, ARRAY[$2])
        WHERE mart_id = $1
      )
      UPDATE checked_total
      SET scope = renamed(scope, ARRAY[$2]), expected = renamed(expected, ARRAY[$2]),
          actual = renamed(actual, ARRAY[$2])
      WHERE mart_id = $1)",
                      mart, renames);
}

void forget_totals(TableId mart) {
  catalog::store::run(R"(
      WITH stated AS (DELETE FROM expectation WHERE mart_id = $1),
           checked AS (DELETE FROM checked_total WHERE mart_id = $1)
      DELETE FROM final_mismatch WHERE mart_id = $1)",
                      mart);
}

}  // namespace late_arrival::finality
