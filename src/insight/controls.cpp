#include "insight/controls.hpp"

#include "audit/renames.hpp"
#include "mart/inputs.hpp"

namespace late_arrival::insight {
namespace {

// Twelve month-end closes, and the same month of the year before.
constexpr int kMostCloses = 13;
constexpr int kMostDecisions = 50;
constexpr int kMostOtherChanges = 10;
constexpr int kMostAdjustments = 50;
constexpr int kMostHeldRows = 100;
constexpr int kMostDifferingTotals = 50;
constexpr int kMostMatchingTotals = 5;

// The mart's runs other than ordinary reconciles.  They are few, and the partial index
// run_notable_idx finds them without reading the rest.
constexpr std::string_view kRareRuns =
    "late_arrival.runs WHERE mart = $1 AND action <> 'reconcile'";
constexpr std::string_view kIsDecision =
    "action IN ('release', 'waive', 'carry_forward', 'reopen')";

// The SQL of the mart's closes, with the login role that made each.
std::string closes_of_mart(const Views& views) {
  if (!views.are_current()) {
    return fmt::format(R"(
        SELECT run_id, to_date AS through, started_at AS closed_at, run_by AS closed_by, reason,
               NULL::text AS digest, NULL::text AS session_by
        FROM {} AND action = 'close')",
                       kRareRuns);
  }
  return fmt::format(R"(
      SELECT c.*, r.session_by
      FROM late_arrival.closes c LEFT JOIN (SELECT run_id, session_by FROM {}) r USING (run_id)
      WHERE c.mart = $1)",
                     kRareRuns);
}

Listing<Close> read_closes(const Views& views, Oid mart) {
  const std::string query = fmt::format(
      R"(WITH reopening AS MATERIALIZED (SELECT run_id, from_date FROM {} AND action = 'reopen')
         SELECT {}, through, digest,
                (SELECT min(from_date) FROM reopening r
                 WHERE r.run_id > c.run_id AND r.from_date <= c.through),
                count(*) OVER ()
         FROM ({}) c ORDER BY run_id DESC LIMIT {})",
      kRareRuns, signature_columns("closed_at", "closed_by", "session_by"), closes_of_mart(views),
      kMostCloses);
  return views.list(query, mart, [](const pg::Row& row) {
    return Close{signature_in(row), row.get<Day>(5), text_in(row, 6), row.optional<Day>(7)};
  });
}

// Finds the latest close that covers `closed_through`.  Its date may be later: if March was closed
// through the 31st and then reopened from the 15th, the mart is closed through the 14th, and the
// signer is whoever closed it through the 31st.
std::optional<Signature> read_signer(const Views& views, Oid mart, Day closed_through) {
  const pg::Result rows = views.select(
      fmt::format("SELECT {} FROM ({}) c WHERE through >= '{}' ORDER BY run_id DESC LIMIT 1",
                  signature_columns("closed_at", "closed_by", "session_by"), closes_of_mart(views),
                  pg::to_text(closed_through)),
      mart);
  return rows.empty() ? std::nullopt : std::optional{signature_in(rows.front())};
}

HeldTotal read_held_total(const Views& views, Oid mart) {
  constexpr std::string_view kHeld = "late_arrival.held WHERE mart = $1";
  const pg::Row row = views
                          .select(fmt::format(R"(
      SELECT count(*), count(DISTINCT business_date), min(business_date), max(business_date), {}
      FROM {})",
                                              total_impact_of(kHeld), kHeld),
                                  mart)
                          .front();
  if (row.get<std::int64_t>(0) == 0) return {};
  return {row.get<std::int64_t>(0),
          row.get<std::int64_t>(1),
          {row.get<Day>(2), row.get<Day>(3)},
          fields_in(row, 4)};
}

Listing<HeldRow> read_held_rows(const Views& views, const catalog::Mart& mart) {
  const std::string query = fmt::format(R"(
      SELECT business_date, grain, published, actual, impact, count(*) OVER ()
      FROM late_arrival.held WHERE mart = $1 ORDER BY business_date DESC, grain LIMIT {})",
                                        kMostHeldRows);
  return views.list(query, mart.table, [&](const pg::Row& row) {
    const auto side = [&](std::size_t column) {
      return row.get<pg::Value>(column).is_null ? std::nullopt
                                                : std::optional{fields_in(row, column)};
    };
    HeldRow held{row.optional<Day>(0), fields_in(row, 1), side(2), side(3), fields_in(row, 4)};
    if (mart.config.date_column) held.grain.erase(utf8(*mart.config.date_column));
    return held;
  });
}

// Reads what is held in each mart below this one, starting with those that it reads directly.
void read_marts_underneath(const Views& views, const catalog::Mart& mart, Figures& figures) {
  std::vector<TableId> ids = mart::with_upstream(catalog::marts::marts_read_by(mart.id));
  std::ranges::reverse(ids);
  for (const TableId id : ids) {
    const std::optional<catalog::Mart> below = catalog::marts::find(id);
    if (!below) continue;
    const pg::Result visible =
        views.select("SELECT mart::text FROM late_arrival.marts WHERE mart = $1", below->table);
    if (visible.empty()) {
      figures.has_unreadable_underneath = true;
      continue;
    }
    MartUnderneath shown{text_in(visible.front(), 0), {}, read_held_total(views, below->table)};
    if (shown.held.rows > 0) {
      shown.outline = outline_of(*below, {shown.held.days.first, shown.held.days.last});
      shown.outline.measures.allow_for(shown.held.impact);
    }
    figures.underneath.push_back(std::move(shown));
  }
}

// A run's impact is stored under the names that the mart's columns had at the time.
Fields with_current_names(pg::Value impact, RunId run, const audit::Renames& renames) {
  std::optional<pg::JsonMembers> members = impact.is_null ? std::nullopt : pg::json_members(impact);
  if (!members) return {};
  renames.bring_up_to_date(*members, run);
  return fields_of(pg::object_of(*members));
}

Listing<Decision> read_runs(const Views& views, const catalog::Mart& mart,
                            std::string_view condition, int limit) {
  const audit::Renames renames{mart.id, views.snapshot()};
  const std::string query = fmt::format(
      R"(SELECT {}, action, coalesce(from_date, '-infinity'), coalesce(to_date, 'infinity'),
                d, d -> 'scope', d -> 'impact', d -> 'renames', (d ->> 'post_on')::date,
                d #> '{{before, totals}}', d #> '{{before, tolerance}}',
                d #> '{{after, totals}}', d #> '{{after, tolerance}}',
                array_to_string(ARRAY(SELECT jsonb_array_elements_text(
                  coalesce(d -> 'approvers', d -> 'lost_columns'))), ', '),
                count(*) OVER ()
         FROM (SELECT *, {} AS d FROM {} AND {}) r ORDER BY run_id DESC LIMIT {})",
      signature_columns("started_at", "run_by", views.column("session_by", "NULL")),
      views.column("details", "NULL::jsonb"), kRareRuns, condition, limit);
  return views.list(query, mart.table, [&](const pg::Row& row) {
    return Decision{
        .signature = signature_in(row),
        .action = text_in(row, 5),
        .days = {row.get<Day>(6), row.get<Day>(7)},
        .details = fields_in(row, 8),
        .scope = fields_in(row, 9),
        .impact = with_current_names(row.get<pg::Value>(10), row.get<RunId>(0), renames),
        .renames = fields_in(row, 11),
        .post_on = row.optional<Day>(12),
        .before = {fields_in(row, 13), fields_in(row, 14)},
        .after = {fields_in(row, 15), fields_in(row, 16)},
        .names = text_in(row, 17)};
  });
}

// Replaces each release's impact by the change that it made to the published figures.  The impact
// in the run's details is only what was held beforehand, which leaves out amounts that came by a
// cascade and amounts that had been waived.
void read_released_amounts(const Views& views, Oid mart, std::vector<Decision>& decisions) {
  std::map<std::int64_t, Decision*> releases;
  for (Decision& decision : decisions) {
    if (decision.action == "release") releases.emplace(decision.signature.run, &decision);
  }
  if (releases.empty()) return;
  const std::string query = fmt::format(
      R"(SELECT run_id, {}
         FROM (SELECT run_id, array_agg(impact) AS parts FROM late_arrival.restatements
               WHERE mart = $1 AND run_id IN ({}) AND {} GROUP BY run_id) r)",
      total_impact_of("unnest(parts) AS impact"),
      join(releases, ", ", [](const auto& release) { return std::to_string(release.first); }),
      views.column("is_restatement", "true"));
  for (const pg::Row& row : views.select(query, mart))
    releases.at(row.get<std::int64_t>(0))->impact = fields_in(row, 1);
}

Adjustments read_adjustments(const Views& views, Oid mart) {
  constexpr std::string_view kAll = "late_arrival.adjustments WHERE mart = $1";
  const std::string query =
      fmt::format(R"(
      SELECT run_id, business_date, post_on,
             run_id NOT IN (SELECT run_id FROM {} AND action IN ('waive', 'carry_forward')),
             {}, total
      FROM (SELECT run_id, business_date, post_on, array_agg(impact) AS parts,
                   count(*) OVER () AS total
            FROM {} GROUP BY 1, 2, 3 ORDER BY 1 DESC, 2 DESC, 3 LIMIT {}) a
      ORDER BY 1 DESC, 2 DESC, 3)",
                  kRareRuns, total_impact_of("unnest(parts) AS impact"), kAll, kMostAdjustments);
  const auto latest = views.list(query, mart, [](const pg::Row& row) {
    return Adjustment{row.get<std::int64_t>(0), row.get<Day>(1), row.optional<Day>(2),
                      row.get<bool>(3), fields_in(row, 4)};
  });
  const auto total_where = [&](std::string_view condition) {
    const std::string total = total_impact_of(fmt::format("{} AND {}", kAll, condition));
    return fields_in(views.select("SELECT " + total, mart).front(), 0);
  };
  return {latest, total_where("post_on IS NOT NULL"), total_where("post_on IS NULL")};
}

ControlTotals read_control_totals(const Views& views, Oid mart) {
  const std::string query = fmt::format(R"(
      SELECT business_date, scope, expected, actual, matches, matching, differing, total
      FROM (SELECT *, row_number() OVER (PARTITION BY matches ORDER BY business_date DESC, scope) n,
                   count(*) FILTER (WHERE matches) OVER () AS matching,
                   count(*) FILTER (WHERE NOT matches) OVER () AS differing,
                   count(*) OVER () AS total
            FROM late_arrival.control_totals WHERE mart = $1) t
      WHERE n <= CASE WHEN NOT matches THEN {} ELSE {} END
      ORDER BY matches, n)",
                                        kMostDifferingTotals, kMostMatchingTotals);
  ControlTotals totals;
  totals.listed = views.list(query, mart, [&](const pg::Row& row) {
    totals.matching = row.get<std::int64_t>(5);
    totals.differing = row.get<std::int64_t>(6);
    return ControlTotal{row.get<Day>(0), fields_in(row, 1), fields_in(row, 2), fields_in(row, 3),
                        row.optional<bool>(4)};
  });
  return totals;
}

}  // namespace

void read_controls(const Views& views, const catalog::Mart& mart, Figures& figures) {
  figures.closes = read_closes(views, mart.table);
  if (const std::optional<Day> through = figures.closing.closed_through)
    figures.closing.signed_by = read_signer(views, mart.table, *through);

  figures.held = read_held_total(views, mart.table);
  figures.held_rows = read_held_rows(views, mart);
  read_marts_underneath(views, mart, figures);

  figures.decisions = read_runs(views, mart, kIsDecision, kMostDecisions);
  figures.other_changes =
      read_runs(views, mart, fmt::format("action NOT IN ('fill', 'close') AND NOT {}", kIsDecision),
                kMostOtherChanges);
  figures.control_totals = read_control_totals(views, mart.table);
  if (views.are_current()) figures.adjustments = read_adjustments(views, mart.table);
  read_released_amounts(views, mart.table, figures.decisions.rows);
}

}  // namespace late_arrival::insight
