#include "audit/history.hpp"

#include <algorithm>

#include "catalog/policy.hpp"
#include "catalog/store.hpp"
#include "pg/query.hpp"

namespace late_arrival::audit {
namespace {

// Ranks are for RowBag::add().  An audit row's rank is its id, or minus its id when it is undone.
// The anchor's rows rank below all of those.
constexpr std::int64_t kAnchorRank = PG_INT64_MIN;

constexpr std::array kAuditColumns{"mart_id",     "run_id", "audit_id", "business_date",
                                   "recorded_at", "grain",  "before",   "after"};

bool has_aged_out(const std::vector<std::pair<RunId, DateSet>>& aged, BusinessDate date,
                  RunId written_by) {
  const auto later =
      std::ranges::upper_bound(aged, written_by, {}, &std::pair<RunId, DateSet>::first);
  return later != aged.end() && later->second.contains(date);
}

}  // namespace

History::History(const catalog::Mart& mart, const pg::HeldSnapshot& snapshot)
    : mart_{mart},
      snapshot_{snapshot},
      zone_{pg::TimeZone::named(mart.config.time_zone)},
      renames_{mart.id, snapshot},
      baselines_{baselines_of(mart.id, snapshot)},
      fresh_starts_{
          catalog::store::run_at(
              snapshot,
              "SELECT run_id FROM run WHERE mart_id = $1 AND action IN ('fill', 'drop') ORDER BY 1",
              mart.id)
              .column<RunId>()} {}

std::optional<ArchiveBoundary> History::archive_boundary() const {
  if (baselines_.empty()) return std::nullopt;
  const pg::Result rows = catalog::store::run_at(snapshot_, R"(
      SELECT (details -> 'through_run')::bigint, (details ->> 'before')::timestamptz, details ->> 'table',
             array_agg(run_id) OVER (ORDER BY run_id ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW)
      FROM run WHERE mart_id = $1 AND action = 'archive' ORDER BY run_id DESC LIMIT 1)",
                                                 mart_.id);
  if (rows.empty()) return std::nullopt;
  const pg::Row row = rows.front();
  return ArchiveBoundary{row.get<RunId>(0), row.get<pg::Instant>(1), row.get<std::string>(2),
                         row.get<std::vector<RunId>>(3)};
}

std::optional<RunId> History::last_run_by(pg::Instant time) const {
  const pg::Result rows = catalog::store::run_at(snapshot_, R"(
      SELECT run_id FROM run WHERE mart_id = $1 AND started_at <= $2 ORDER BY started_at DESC LIMIT 1)",
                                                 mart_.id, time);
  return rows.empty() ? std::nullopt : std::optional{rows.scalar<RunId>()};
}

bool History::has_run(RunId run) const {
  return !catalog::store::run_at(snapshot_, "SELECT FROM run WHERE mart_id = $1 AND run_id = $2",
                                 mart_.id, run)
              .empty();
}

std::int64_t History::rows_through(RunId run) const {
  return catalog::store::run_at(
             snapshot_, "SELECT count(*) FROM restatement WHERE mart_id = $1 AND run_id <= $2",
             mart_.id, run)
      .scalar<std::int64_t>();
}

// The runs of version 0.1.0 have no baselines, and can only be undone back to the last fill.
std::optional<RunId> History::first_run() const {
  const auto after = std::ranges::upper_bound(
      fresh_starts_, baselines_.empty() ? kLastRun : baselines_.front().run);
  if (after != fresh_starts_.begin()) return *std::prev(after);
  const pg::Result rows = catalog::store::run_at(
      snapshot_, "SELECT run_id FROM run WHERE mart_id = $1 ORDER BY started_at LIMIT 1", mart_.id);
  return rows.empty() ? std::nullopt : std::optional{rows.scalar<RunId>()};
}

bool History::starts_afresh(RunId run) const {
  return std::ranges::binary_search(fresh_starts_, run);
}

void History::read(const Anchor& anchor, const CopiedRowHandler& on_row) const {
  anchor ? read_baseline(mart_.id, anchor->run, snapshot_, on_row)
         : read_table(mart_, snapshot_, on_row);
}

PastRow History::past_row(const CopiedRow& row, const Anchor& anchor) const {
  PastRow past{row.date, row.refreshed_at, row.members(zone_)};
  if (anchor) renames_.bring_up_to_date(past.members, anchor->stored_by);
  return past;
}

// Each run's set also has the dates of the runs after it.
History::AgedOut History::aged_out_between(RunId after, RunId through) const {
  AgedOut aged;
  DateSet dates;
  for (const pg::Row& row : catalog::store::run_at(snapshot_, R"(
      SELECT run_id, ARRAY(SELECT jsonb_array_elements_text(details -> 'aged_out')::date)
      FROM run WHERE mart_id = $1 AND run_id > $2 AND run_id <= $3 AND details ? 'aged_out'
      ORDER BY 1 DESC)",
                                                   mart_.id, after, through)) {
    for (const Day day : row.get<std::vector<Day>>(1)) dates.add(day);
    aged.emplace_back(row.get<RunId>(0), dates);
  }
  std::ranges::reverse(aged);
  return aged;
}

void History::read_audit(RunId after, RunId through, const AuditHandler& on_row) const {
  pg::IndexScan row = catalog::store::scan(
      "restatement", "restatement_mart_id_run_id_business_date_idx", kAuditColumns, snapshot_);
  row.start({{0, BTEqualStrategyNumber, pg::to_value(mart_.id)},
             {1, BTGreaterStrategyNumber, pg::to_value(after)},
             {1, BTLessEqualStrategyNumber, pg::to_value(through)}});
  hand_over(row, on_row);
}

// An index scan cannot ask for undated rows, so those are picked from all.
void History::read_audit_on(const DateSet& dates, RunId after, RunId through,
                            const AuditHandler& on_row) const {
  const auto if_wanted = [&](PastRow row, int sign, RunId run, std::int64_t id) {
    if (run > after && run <= through && dates.contains(row.date))
      on_row(std::move(row), sign, run, id);
  };
  if (dates.has_undated()) return read_audit(after, through, if_wanted);
  pg::IndexScan row = catalog::store::scan(
      "restatement", "restatement_mart_id_business_date_run_id_idx", kAuditColumns, snapshot_);
  for (const DayRange range : dates.ranges()) {
    row.start({{0, BTEqualStrategyNumber, pg::to_value(mart_.id)},
               {3, BTGreaterEqualStrategyNumber, pg::to_value(range.first)},
               {3, BTLessEqualStrategyNumber, pg::to_value(range.last)}});
    hand_over(row, if_wanted);
  }
}

void History::hand_over(pg::IndexScan& row, const AuditHandler& on_row) const {
  const pg::ScratchContext scratch;
  while (row.next()) {
    const pg::ContextSwitch per_row = scratch.fresh();
    const pg::JsonMembers grain = pg::members_of(row.get<pg::Value>(5));
    for (const int sign : {-1, 1}) {
      const auto measures = row.get<pg::Value>(sign < 0 ? 6 : 7);
      if (measures.is_null) continue;
      PastRow past{row.get<BusinessDate>(3), row.get<pg::Instant>(4), pg::members_of(measures)};
      past.members.insert(past.members.end(), grain.begin(), grain.end());
      renames_.bring_up_to_date(past.members, row.get<RunId>(1));
      on_row(std::move(past), sign, row.get<RunId>(1), row.get<std::int64_t>(2));
    }
  }
}

// add_runs() and undo_runs() return the dates that the runs changed.
DateSet History::add_runs(RowBag& bag, RunId after, RunId through, const AgedOut& aged,
                          int sign) const {
  DateSet dates;
  read_audit(after, through, [&](PastRow row, int own_sign, RunId run, std::int64_t id) {
    if (has_aged_out(aged, row.date, run)) return;
    dates.add(row.date);
    bag.add(std::move(row), sign * own_sign, id);
  });
  return dates;
}

// Undoing an audit row restores its `before`. The refreshed column of that row must show when an
// earlier run last wrote it, or else when the mart was filled.
DateSet History::undo_runs(RowBag& bag, RunId after, RunId through) const {
  const auto later = std::ranges::upper_bound(fresh_starts_, after);
  const RunId first =
      later != fresh_starts_.begin() ? *std::prev(later) : first_run().value_or(after);
  const auto filled_at =
      catalog::store::run_at(snapshot_, "SELECT started_at FROM run WHERE run_id = $1", first)
          .scalar<pg::Instant>();
  DateSet dates;
  read_audit(after, through, [&](PastRow row, int sign, RunId /*run*/, std::int64_t id) {
    dates.add(row.date);
    row.refreshed_at = filled_at;
    bag.add(std::move(row), -sign, -id);
  });
  if (!mart_.config.refreshed_column) return dates;
  read_audit_on(dates, first, after, [&](PastRow row, int sign, RunId /*run*/, std::int64_t id) {
    if (sign > 0) bag.add(std::move(row), 0, id);
  });
  return dates;
}

void History::add_state(RowBag& bag, Baseline from, RunId through, int sign) const {
  const AgedOut aged = aged_out_between(from.run, through);
  add_runs(bag, from.run, through, aged, sign);
  read(from, [&](const CopiedRow& row) {
    if (!has_aged_out(aged, row.date, from.run)) bag.add(past_row(row, from), sign, kAnchorRank);
  });
}

void History::add_baseline(RowBag& bag, Baseline baseline, int sign) const {
  add_state(bag, baseline, baseline.run, sign);
}

void History::add_table(RowBag& bag, int sign) const {
  read({}, [&](const CopiedRow& row) { bag.add(past_row(row, {}), sign, kAnchorRank); });
}

// Computes the state after `run` from the anchor.  Returns false if a row is left with a negative
// count, which means that the audit rows do not fit the anchor.
//
// With `trusts_dates`, the rows of dates that no run changed skip the bag and its sort.  That fails
// if a new query has since given the same rows other dates, and the caller then tries without.
bool History::replay(const Anchor& anchor, RunId run, bool trusts_dates,
                     const PastRows& rows) const {
  rows.clear();
  RowBag bag{zone_};
  const RunId anchored_at = anchor ? anchor->run : kLastRun;
  const bool is_forward = anchored_at <= run;
  const AgedOut aged = is_forward ? aged_out_between(anchored_at, run) : AgedOut{};
  const DateSet changed =
      is_forward ? add_runs(bag, anchored_at, run, aged, 1) : undo_runs(bag, run, anchored_at);
  const bool has_todays_names = !anchor || !renames_.has_any_after(anchor->stored_by);
  read(anchor, [&](const CopiedRow& row) {
    if (has_aged_out(aged, row.date, anchored_at)) return;
    if (!trusts_dates || changed.contains(row.date))
      return bag.add(past_row(row, anchor), 1, kAnchorRank);
    if (!has_todays_names || !rows.add_unchanged(row)) rows.add(past_row(row, anchor));
  });
  bool fits = true;
  bag.for_each_left([&](const PastRow& row, std::int64_t count) {
    fits = fits && count > 0;
    for (; fits && count > 0; --count) rows.add(row);
  });
  return fits;
}

// Whether undoing runs from the table takes fewer audit rows than replaying from the last baseline.
bool History::is_nearer_to_table(RunId run) const {
  // If a row's audit rows were archived, only a baseline has the value of its refreshed column.
  if (mart_.config.refreshed_column && archive_boundary()) return false;
  if (baselines_.empty() || run < baselines_.back().run || !aged_out_between(run, kLastRun).empty())
    return false;
  const auto countdown_at = [&](RunId at) {
    return head_of(mart_.id, snapshot_, at).value_or(Link{}).rows_to_baseline;
  };
  return countdown_at(run) - countdown_at(kLastRun) <
         countdown_at(baselines_.back().run) - countdown_at(run);
}

// Replaying forward from a baseline does not depend on the table, which someone may have edited
// with its guard trigger disabled.  So a mart that has final figures goes forward even if undoing
// runs from the table would be quicker.
void History::read_state_after(RunId run, const PastRows& rows) const {
  const auto from = [&](const Anchor& anchor) {
    return replay(anchor, run, true, rows) || replay(anchor, run, false, rows);
  };
  if (!catalog::policies::of_mart(mart_.id).finality.applies() && is_nearer_to_table(run) &&
      from({}))
    return;
  const auto next = std::ranges::upper_bound(baselines_, run, {}, &Baseline::run);
  if (next != baselines_.begin() && from(*std::prev(next))) return;
  const Anchor later = next != baselines_.end() ? Anchor{*next} : std::nullopt;
  if (!(later && starts_afresh(later->run)) && from(later)) return;
  throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  fmt::format("past state of mart \"{}\" cannot be reconstructed", mart_.name)}
      .detail("Its rows or column names have since been changed by something other than a run.")
      .hint("Ask for a later state, or read late_arrival.audit.");
}

}  // namespace late_arrival::audit
