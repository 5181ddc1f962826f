#include "finality/date_states.hpp"

#include <algorithm>

#include "catalog/store.hpp"
#include "pg/table_writer.hpp"

namespace late_arrival::finality {
namespace {

constexpr std::array<std::string_view, 3> kHoldNames{"closed", "horizon", "partition"};

}  // namespace

DateSet set_of(const pg::Result& days) {
  DateSet dates;
  for (const Day day : days.column<Day>()) dates.add(day);
  return dates;
}

DateStates load_states(TableId mart, const DateSet& dates, const pg::HeldSnapshot& snapshot) {
  DateStates states;
  const auto add = [&](const pg::IndexScan& row) {
    DateState& state = states[row.get<Day>(1)] = {{}, row.get<bool>(3), row.get<bool>(4)};
    if (const auto name = row.get<std::optional<std::string>>(2)) {
      state.hold = static_cast<Hold>(std::ranges::find(kHoldNames, *name) - kHoldNames.begin());
    }
  };
  catalog::store::for_each_on(
      mart, dates, "date_state", "date_state_pkey",
      std::array{"mart_id", "business_date", "hold", "is_unpublished", "is_complete"}, snapshot,
      add);
  return states;
}

DateSet held_among(const DateStates& states) {
  DateSet held;
  for (const auto& [date, state] : states) {
    if (state.hold) held.add(date);
  }
  return held;
}

CausesByDate load_deferred_causes(TableId mart, const DateSet& dates) {
  CausesByDate causes;
  for (const pg::Row& row : catalog::store::run(R"(
      SELECT business_date, kind, source_id, written_by, row_count
      FROM deferred_cause, unnest($2, $3) AS wanted(first_day, last_day)
      WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day)",
                                                mart, dates.firsts(), dates.lasts())) {
    causes[row.get<Day>(0)].push_back(
        {change_kind_named(row.get<std::string>(1)).value_or(ChangeKind::touch),
         row.get<TableId>(2), row.get<std::string>(3), row.get<std::int64_t>(4)});
  }
  return causes;
}

DateSet held_dates(TableId mart, DayRange days) {
  return set_of(catalog::store::run(
      "SELECT business_date FROM date_state "
      "WHERE mart_id = $1 AND business_date BETWEEN $2 AND $3 AND hold IS NOT NULL",
      mart, days.first, days.last));
}

DateSet deferred_dates(TableId mart, DayRange days) {
  return set_of(catalog::store::run(
      "SELECT business_date FROM date_state "
      "WHERE mart_id = $1 AND business_date BETWEEN $2 AND $3 AND (hold IS NOT NULL OR "
      "is_unpublished)",
      mart, days.first, days.last));
}

std::optional<HeldRow> find_held_row(TableId mart, Day date, pg::Value grain) {
  const pg::Result rows = catalog::store::run(R"(
      SELECT actual FROM held_row
      WHERE mart_id = $1 AND business_date = $2 AND jsonb_hash(grain) = jsonb_hash($3) AND grain = $3)",
                                              mart, date, grain);
  return rows.empty() ? std::nullopt : std::optional{HeldRow{rows.scalar<pg::Value>()}};
}

bool holds_other_rows(TableId mart, Day date, const Grains& grains) {
  return !catalog::store::run_over(grains, R"(
      SELECT FROM held_row
      WHERE mart_id = $1 AND business_date = $2
        AND grain NOT IN (SELECT grain FROM grains WHERE business_date = $2)
      LIMIT 1)",
                                   mart, date)
              .empty();
}

DateSet replace_held_rows(TableId mart, const DateSet& dates, const Grains& grains,
                          const audit::Restatements& held) {
  const pg::SettingScope planning;
  pg::SettingScope::insist_on_indexes();
  return set_of(catalog::store::run_over({&held.rows(), &grains}, R"(
      WITH old AS (
        DELETE FROM held_row WHERE ctid = ANY (ARRAY(
          SELECT address
          FROM unnest($2, $3) AS wanted(first_day, last_day),
          LATERAL (SELECT ctid AS address FROM held_row
                   WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day OFFSET 0) h
          UNION ALL
          SELECT address
          FROM grains g,
          LATERAL (SELECT ctid AS address FROM held_row
                   WHERE mart_id = $1 AND business_date = g.business_date
                     AND jsonb_hash(grain) = jsonb_hash(g.grain) AND grain = g.grain OFFSET 0) h))
        RETURNING business_date, grain, published, actual
      ), new AS (
        INSERT INTO held_row (mart_id, business_date, grain, published, actual, impact)
        SELECT $1, business_date, grain, before, after, impact FROM restated
        RETURNING business_date, grain, published, actual
      )
      SELECT DISTINCT business_date
      FROM ((TABLE new EXCEPT TABLE old) UNION ALL (TABLE old EXCEPT TABLE new)) different)",
                                         mart, dates.firsts(), dates.lasts()));
}

void replace_states(TableId mart, const DateSet& dates, const DateStates& states,
                    const CausesByDate& deferred) {
  catalog::store::run(R"(
      WITH wanted(first_day, last_day) AS (SELECT * FROM unnest($2, $3)),
      causes AS (
        DELETE FROM deferred_cause USING wanted
        WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day
      )
      DELETE FROM date_state USING wanted
      WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day)",
                      mart, dates.firsts(), dates.lasts());

  for (const auto& [date, state] : states) {
    std::optional<std::string_view> hold;
    if (state.hold) hold = kHoldNames.at(static_cast<std::size_t>(*state.hold));
    catalog::store::run(R"(
        INSERT INTO date_state (mart_id, business_date, hold, is_unpublished, is_complete)
        VALUES ($1, $2, $3, $4, $5))",
                        mart, date, hold, state.is_unpublished, state.is_complete);
  }
  pg::TableWriter table{
      catalog::store::relation("deferred_cause"),
      {"mart_id", "business_date", "kind", "source_id", "written_by", "row_count"}};
  for (const auto& [date, causes] : deferred) {
    for (const audit::Cause& cause : causes) {
      table.add(mart, date, name_of(cause.kind), cause.source, cause.written_by, cause.rows);
    }
  }
}

void forget_dates(TableId mart, const DateSet& dates) {
  replace_held_rows(mart, dates, {}, {});
  replace_states(mart, dates, {}, {});
}

void rename_in_held_rows(TableId mart, pg::Value renames) {
  catalog::store::run(R"(
      UPDATE held_row
      SET grain = renamed(grain, ARRAY[$2]), published = renamed(published, ARRAY[$2]),
          actual = renamed(actual, ARRAY[$2]), impact = renamed(impact, ARRAY[$2])
      WHERE mart_id = $1)",
                      mart, renames);
}

void add_money_to_old_holds(TableId mart, const mart::Shape& shape) {
  for (const int at : shape.measures()) {
    if (!shape.encoder(at).is_money()) continue;
    catalog::store::run(R"(
        UPDATE held_row SET impact = impact || jsonb_build_object(
          $2, (coalesce(actual ->> $2, '0')::money - coalesce(published ->> $2, '0')::money)::numeric)
        WHERE mart_id = $1)",
                        mart, shape.columns()[at].name);
  }
}

}  // namespace late_arrival::finality
