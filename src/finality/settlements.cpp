#include "finality/settlements.hpp"

#include <algorithm>

#include "audit/alerts.hpp"
#include "catalog/store.hpp"
#include "finality/date_states.hpp"

namespace late_arrival::finality {
namespace {

pg::Value tolerances_of(const mart::Shape& shape) {
  pg::JsonObject object;
  for (const int at : shape.measures()) {
    if (!shape.is_float(at)) continue;
    const pg::Value share = pg::to_value(shape.tolerance(at));
    object.add(shape.columns()[at].name, pg::JsonEncoder{FLOAT8OID}.encode(share, shape.zone()));
  }
  return object.finish();
}

std::vector<pg::Column> differing_columns_and(std::vector<pg::Column> others) {
  others.insert(others.begin(),
                {{"business_date", DATEOID}, {"grain", JSONBOID}, {"impact", JSONBOID}});
  return others;
}

}  // namespace

// One date may have many settled rows, so the index scan restarts at the next date after each hit.
DateSet settled_dates(TableId mart, const DateSet& dates, const pg::HeldSnapshot& snapshot) {
  DateSet settled;
  if (dates.ranges().empty() || catalog::store::awaits_update()) return settled;
  pg::IndexScan row = catalog::store::scan("settled_row", "settled_row_grain_idx",
                                           std::array{"mart_id", "business_date"}, snapshot);
  for (DayRange rest : dates.ranges()) {
    while (row.find({{0, BTEqualStrategyNumber, pg::to_value(mart)},
                     {1, BTGreaterEqualStrategyNumber, pg::to_value(rest.first)},
                     {1, BTLessEqualStrategyNumber, pg::to_value(rest.last)}})) {
      settled.add(row.get<Day>(1));
      rest.first = row.get<Day>(1) + 1;
    }
  }
  return settled;
}

DateSet undecided_dates(TableId mart, const DateSet& dates, const DateSet& held,
                        const pg::HeldSnapshot& snapshot) {
  const DateSet settled = settled_dates(mart, dates, snapshot);
  DateSet undecided = held.intersection(dates).without(settled);
  if (settled.empty()) return undecided;
  undecided.add(set_of(catalog::store::run_at(snapshot, R"(
      SELECT day FROM unnest($2::date[]) AS day
      WHERE EXISTS (SELECT FROM undecided_row WHERE mart_id = $1 AND business_date = day OFFSET 0))",
                                              mart, settled.listed_dates())));
  return undecided;
}

DateSet carried_dates(TableId mart, DayRange days) {
  return set_of(catalog::store::run(R"(
      SELECT business_date FROM current_adjustment, jsonb_each_text(impact)
      WHERE mart_id = $1 AND business_date BETWEEN $2 AND $3 AND post_on IS NOT NULL
      GROUP BY business_date, post_on, grain, key HAVING sum(value::numeric) <> 0)",
                                    mart, days.first, days.last));
}

DifferingRows::DifferingRows(TableId mart, const char* name, std::vector<pg::Column> others)
    : mart_{mart}, rows_{name, differing_columns_and(std::move(others))} {}

void DifferingRows::add_if_in(const Scope& scope, const TupleTableSlot& row) {
  if (!scope.contains(pg::value_of(row, 1))) return;
  rows_.add_row(pg::values_of(row));
  dates_.add(pg::get<Day>(row, 0));
  impact_.add(pg::value_of(row, 2));
}

UndecidedRows::UndecidedRows(TableId mart, DayRange days, const Scope& scope)
    : DifferingRows{mart,
                    "decided",
                    {{"published", JSONBOID},
                     {"actual", JSONBOID},
                     {"whole_impact", JSONBOID},
                     {"hold", TEXTOID}}} {
  const auto add = [&](TupleTableSlot& row) { add_if_in(scope, row); };
  catalog::store::stream(pg::HeldSnapshot::latest(), R"(
      SELECT business_date, grain, impact, published, actual, whole_impact, hold
      FROM undecided_row WHERE mart_id = $1 AND business_date BETWEEN $2 AND $3 ORDER BY 1, 2)",
                         add, mart, days.first, days.last);
}

std::vector<pg::Value> UndecidedRows::grains() const {
  std::vector<pg::Value> grains;
  MemoryContext caller = CurrentMemoryContext;
  rows().for_each([&](TupleTableSlot& row) {
    const pg::ContextSwitch lasting{caller};
    grains.push_back(pg::copy_of(pg::value_of(row, 1)));
  });
  return grains;
}

void UndecidedRows::settle(const mart::Shape& shape, BusinessDate post_on,
                           const std::vector<int>& measures,
                           const audit::Adjustments& adjustments) const {
  rows().for_each([&](TupleTableSlot& row) {
    pg::JsonObject impact;
    for (const int at : measures) {
      const std::string& name = shape.columns()[at].name;
      const JsonbValue amount = pg::member_of(pg::value_of(row, 2), name);
      if (amount.type != jbvNull) impact.add(name, amount);
      if (amount.type != jbvString || !post_on) continue;
      throw pg::Error{ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
                      fmt::format("cannot carry forward the difference in \"{}\" on {}", name,
                                  pg::to_text(pg::get<Day>(row, 0)))}
          .detail("It is not a finite number.")
          .hint("Correct the source first.");
    }
    adjustments.add(pg::value_of(row, 0), post_on, pg::value_of(row, 1), impact.finish());
  });
  catalog::store::run_over(rows(), R"(
      WITH earlier AS (
        DELETE FROM settled_row s USING decided d
        WHERE (s.mart_id, s.business_date, jsonb_hash(s.grain), s.grain)
            = ($1, d.business_date, jsonb_hash(d.grain), d.grain)
      )
      INSERT INTO settled_row (mart_id, business_date, grain, published, actual, impact, hold, tolerance)
      SELECT $1, business_date, grain, published, actual, whole_impact, hold, $2 FROM decided)",
                           mart_id(), tolerances_of(shape));
}

Reversal::Reversal(TableId mart, const DateSet& dates, const Scope& scope)
    : DifferingRows{mart, "reversed"} {
  if (dates.ranges().empty()) return;
  const auto add = [&](TupleTableSlot& row) { add_if_in(scope, row); };
  catalog::store::stream(pg::HeldSnapshot::latest(), R"(
      SELECT business_date, grain, impact FROM settled_row, unnest($2, $3) AS wanted (first_day, last_day)
      WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day)",
                         add, mart, dates.firsts(), dates.lasts());
}

Reversal::Reversal(TableId mart) : Reversal{mart, {}, {}} {
  const auto add = [&](TupleTableSlot& row) { add_if_in({}, row); };
  catalog::store::stream(pg::HeldSnapshot::latest(), R"(
      SELECT DISTINCT business_date, grain, NULL::jsonb FROM current_adjustment WHERE mart_id = $1)",
                         add, mart);
}

// A row that was carried forward twice may have been posted on two dates.  Each posting gets its
// own reversal.
void Reversal::apply(const mart::MartPlan& plan, const Rules& rules,
                     const audit::Adjustments& adjustments) const {
  if (size() == 0) return;
  // The statement's plan is cached.  A nested loop that suits a first call with few rows would be
  // very slow for a later call with many.
  const pg::SettingScope planning;
  pg::SettingScope::set("enable_nestloop", "off");
  pg::SettingScope::set("jit", "off");
  std::map<Day, std::int64_t> rows_by_posting;
  for (const pg::Row& row : catalog::store::run_over(rows(), R"(
      WITH gone AS (
        DELETE FROM settled_row s USING reversed r
        WHERE (s.mart_id, s.business_date, s.grain) = ($1, r.business_date, r.grain)
      )
      SELECT business_date, post_on, grain, jsonb_object_agg(key, amount)
      FROM (SELECT business_date, post_on, grain, key, -sum(value::numeric) AS amount
            FROM (SELECT business_date, post_on, grain, (jsonb_each_text(a.impact)).*
                  FROM current_adjustment a JOIN reversed USING (business_date, grain)
                  WHERE mart_id = $1) booked
            GROUP BY 1, 2, 3, 4) net
      GROUP BY 1, 2, 3 HAVING bool_or(amount <> 0) ORDER BY 1, 2, 3)",
                                                     mart_id())) {
    adjustments.add_row(row.values());
    if (const BusinessDate post_on = row.optional<Day>(1)) ++rows_by_posting[*post_on];
  }
  for (const auto& [date, count] : rows_by_posting) {
    if (!rules.is_final(date, plan.shape().today())) continue;
    audit::raise(
        {"restated", mart_id(),
         fmt::format("an adjustment on {} in mart \"{}\" was reversed although the date is final",
                     pg::to_text(date), plan.mart().name),
         date, count});
  }
}

void require_same_settled_keys(const catalog::Mart& mart, const std::vector<std::string>& retyped) {
  for (const pg::TableColumn& column : pg::OpenTable{mart.table, AccessShareLock}.columns()) {
    if (std::ranges::count(retyped, column.name) == 0) continue;
    const pg::Value keys = catalog::store::run(R"(
        SELECT jsonb_agg(DISTINCT jsonb_build_object($2, grain -> $2))
        FROM settled_row WHERE mart_id = $1 AND grain -> $2 <> 'null')",
                                               mart.id, column.name)
                               .scalar<pg::Value>();
    if (keys.is_null) continue;
    const pg::AsRole as_owner{pg::owner_of(mart.table), mart.config.time_zone};
    const std::string respelled = fmt::format(
        "SELECT FROM jsonb_array_elements($1) AS late_arrival_key, "
        "jsonb_to_record(late_arrival_key) AS late_arrival_row ({}) "
        "WHERE to_jsonb(late_arrival_row.*) <> late_arrival_key LIMIT 1",
        pg::column_definition(column));
    if (pg::execute({respelled.c_str(), pg::HeldSnapshot::latest().get()}, std::array{keys})
            .empty())
      continue;
    throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    fmt::format(R"(cannot change the type of column "{}" of mart "{}")",
                                column.name, mart.name)}
        .detail("It would change the key of a difference that was waived or carried forward.")
        .hint("Release or reopen those dates first.");
  }
}

void forget_settlements(TableId mart, const DateSet& dates) {
  catalog::store::run(R"(
      DELETE FROM settled_row USING unnest($2, $3) AS wanted (first_day, last_day)
      WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day)",
                      mart, dates.firsts(), dates.lasts());
}

void rename_in_settlements(TableId mart, pg::Value renames) {
  catalog::store::run(R"(
      UPDATE settled_row
      SET grain = renamed(grain, ARRAY[$2]), published = renamed(published, ARRAY[$2]),
          actual = renamed(actual, ARRAY[$2]), impact = renamed(impact, ARRAY[$2]),
          tolerance = renamed(tolerance, ARRAY[$2])
      WHERE mart_id = $1)",
                      mart, renames);
}

}  // namespace late_arrival::finality
