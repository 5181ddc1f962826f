#include "audit/audit.hpp"

#include <map>

#include "catalog/consumers.hpp"
#include "catalog/store.hpp"
#include "core/scoped_value.hpp"
#include "pg/query.hpp"
#include "pg/table_writer.hpp"
#include "pg/trigger.hpp"

extern "C" {
#include "commands/sequence.h"
}

namespace late_arrival::audit {
namespace {

constexpr std::array<std::string_view, 14> kActionNames{
    "reconcile", "fill",   "close", "reopen", "release", "waive",         "carry_forward",
    "expect",    "rename", "alter", "drop",   "forget",  "set_approvers", "archive"};

// A new baseline is due when the audit rows since the last one reach four times its rows.  That
// adds little, since a baseline's row takes about a twentieth of the space and time of an audit
// row.
constexpr std::int64_t kAuditRowsPerBaselineRow = 4;
constexpr std::int64_t kMinRowsBetweenBaselines = 20'000;

// Set while we ourselves archive or migrate.
bool may_change_audit = false;

using Impacts = std::map<BusinessDate, pg::JsonSum>;

std::int64_t next_value_of(Oid sequence) { return pg::call(nextval_internal, sequence, false); }

// Writes rows, and hashes them as parts_of_runs() will.
class HashingWriter {
 public:
  HashingWriter(Oid table, std::initializer_list<const char*> columns,
                RowHasher::Order order = RowHasher::Order::as_added)
      : table_{table, columns}, hasher_{order} {}

  template <typename... Values>
  void add(const Values&... values) {
    const std::array row{pg::to_value(values)...};
    table_.add_row(row);
    hasher_.add(row);
  }
  pg::Digest finish() { return hasher_.finish(); }

 private:
  pg::TableWriter table_;
  RowHasher hasher_;
};

pg::Digest append_restatements(RunId id, const Run& run, const Restatements& restatements,
                               Impacts& impacts) {
  const Oid ids = catalog::store::relation("audit_id_seq");
  HashingWriter table{catalog::store::relation("restatement"),
                      {"audit_id", "run_id", "recorded_at", "mart_id", "business_date", "change",
                       "grain", "before", "after", "impact"}};
  restatements.rows().for_each([&](TupleTableSlot& row) {
    const auto at = [&](int column) { return pg::value_of(row, column); };
    table.add(next_value_of(ids), id, run.started_at, run.mart, at(0), at(1), at(2), at(3), at(4),
              at(5));
    impacts[pg::get<BusinessDate>(row, 0)].add(at(5));
  });
  return table.finish();
}

pg::Digest append_causes(RunId run, TableId mart, const std::vector<ChangedDate>& dates,
                         Impacts& impacts) {
  HashingWriter table{catalog::store::relation("cause"),
                      {"run_id", "mart_id", "business_date", "kind", "source_id", "written_by",
                       "row_count", "rows_changed", "was_published", "is_restatement", "impact"},
                      RowHasher::Order::sorted};
  for (const ChangedDate& changed : dates) {
    const pg::Value impact = impacts[changed.date].total();
    for (const Cause& cause : changed.causes) {
      table.add(run, mart, changed.date, name_of(cause.kind), cause.source, cause.written_by,
                cause.rows, changed.rows_changed, changed.was_published, changed.is_restatement,
                impact);
    }
  }
  return table.finish();
}

pg::Digest append_adjustments(RunId run, TableId mart, const Adjustments& adjustments) {
  const Oid ids = catalog::store::relation("audit_id_seq");
  HashingWriter table{
      catalog::store::relation("adjustment"),
      {"audit_id", "run_id", "mart_id", "business_date", "post_on", "grain", "impact"}};
  adjustments.for_each([&](TupleTableSlot& row) {
    const auto at = [&](int column) { return pg::value_of(row, column); };
    table.add(next_value_of(ids), run, mart, at(0), at(1), at(2), at(3));
  });
  return table.finish();
}

void count_run(TableId mart) {
  constexpr std::array kColumns{"mart_id", "runs"};
  const auto snapshot = pg::HeldSnapshot::latest();
  pg::IndexScan row = catalog::store::scan("run_count", "run_count_pkey", kColumns, snapshot);
  pg::TableWriter table{catalog::store::relation("run_count"), kColumns};
  if (!row.find({{0, BTEqualStrategyNumber, pg::to_value(mart)}}))
    return table.add(mart, std::int64_t{1});
  table.replace(row.tuple().t_self, mart, row.get<std::int64_t>(1) + 1);
}

pg::Digest append_run(RunId id, const Run& run) {
  const auto unless_open = [](Day day) {
    return is_finite(day) ? BusinessDate{day} : std::nullopt;
  };
  HashingWriter table{catalog::store::relation("run"),
                      {"run_id", "mart_id", "started_at", "finished_at", "run_by", "reason",
                       "method", "dates", "inserted", "updated", "deleted", "action", "from_date",
                       "to_date", "session_by", "details"}};
  table.add(id, run.mart, run.started_at, std::max(pg::clock_now(), run.started_at), run.run_by,
            run.reason, run.method, run.dates, run.inserted, run.updated, run.deleted,
            kActionNames.at(static_cast<std::size_t>(run.action)), unless_open(run.days.first),
            unless_open(run.days.last), run.session_by, run.details);
  count_run(run.mart);
  return table.finish();
}

// Stores a baseline, which is empty if the table was dropped.  Returns after how many more audit
// rows the next baseline is due.
std::int64_t store_baseline(const catalog::Mart& mart, RunId run, Parts& parts) {
  BaselineWriter baseline{mart.id, {run, run}};
  if (OidIsValid(mart.table))
    read_table(mart, pg::HeldSnapshot::latest(), [&](const CopiedRow& row) { baseline.add(row); });
  parts.baseline = baseline.finish();
  return std::max(kAuditRowsPerBaselineRow * baseline.rows(), kMinRowsBetweenBaselines);
}

// Builds the chain for the runs of version 0.1.0.  The last run gets a baseline of the mart as it
// is now.
void chain_old_runs(TableId id) {
  std::map<RunId, Parts> runs = parts_of_runs(id, pg::HeldSnapshot::latest());
  std::int64_t rows_to_baseline = 0;
  if (const auto mart = catalog::marts::find(id); mart && OidIsValid(mart->table)) {
    // If its rows cannot be read now, its next run stores the baseline.
    pg::attempt([&] {
      rows_to_baseline = store_baseline(*mart, runs.rbegin()->first, runs.rbegin()->second);
    });
  }
  pg::Digest previous{};
  for (const auto& [run, parts] : runs)
    previous = add_link(id, run, previous, parts, rows_to_baseline);
}

}  // namespace

Restatements::Restatements()
    : rows_{"restated",
            {{"business_date", DATEOID},
             {"change", TEXTOID},
             {"grain", JSONBOID},
             {"before", JSONBOID},
             {"after", JSONBOID},
             {"impact", JSONBOID}}} {}

void Restatements::add(const Restatement& row) const {
  rows_.add(row.date, row.change, row.grain, row.before, row.after, row.impact);
}

RunId append(const catalog::Mart& mart, const Run& run, const Records& records) {
  const RunId id{next_value_of(catalog::store::relation("run_id_seq"))};
  const std::optional<Link> head = head_of(mart.id, pg::HeldSnapshot::latest());
  const std::int64_t rows =
      records.restatements != nullptr ? records.restatements->rows().size() : 0;
  Parts parts{};
  if (rows > 0) {
    Impacts impacts;
    parts.rows = append_restatements(id, run, *records.restatements, impacts);
    parts.causes = append_causes(id, mart.id, records.dates, impacts);
  }
  if (records.adjustments != nullptr && records.adjustments->size() > 0)
    parts.adjustments = append_adjustments(id, mart.id, *records.adjustments);

  std::int64_t rows_to_baseline = (head ? head->rows_to_baseline : 0) - rows;
  const auto store = [&] { rows_to_baseline = store_baseline(mart, id, parts); };
  if (records.store_baseline) {
    parts.baseline = records.store_baseline(id);
  } else if (!head || run.action == Action::fill || run.action == Action::drop) {
    store();
  } else if (rows_to_baseline <= 0 && OidIsValid(mart.table)) {
    // A later run can store the baseline just as well, so do not wait for a locked partition.
    pg::unless_locked(0, store);
  }
  parts.run = append_run(id, run);
  add_link(mart.id, id, head ? head->digest : pg::Digest{}, parts, rows_to_baseline);
  return id;
}

// Times are stamped through the mart's row in "consumer", so that they increase from run to run.  A
// table that is no longer a mart has no such row, and takes the clock's time.
RunId record(const catalog::Mart& mart, Run run, const Records& records) {
  // Lock the table before stamp() locks the row in "consumer".  DDL that holds the table will
  // update that row too, so the other order could deadlock.
  if (OidIsValid(mart.table)) pg::lock_table(mart.table, AccessShareLock);
  run.mart = mart.id;
  run.run_by = pg::acting_role_name();
  run.session_by = pg::session_role_name();
  run.started_at = catalog::marts::find(mart.id)
                       ? catalog::consumers::stamp(mart.id, pg::HeldSnapshot::of_transaction())
                       : pg::clock_now();
  return append(mart, run, records);
}

void remove_through(TableId mart, RunId run) {
  const ScopedValue allowed{may_change_audit, true};
  remove_baselines_before(mart, run);
  catalog::store::run("DELETE FROM restatement WHERE mart_id = $1 AND run_id <= $2", mart, run);
}

void complete_old_runs() {
  catalog::store::run(
      "INSERT INTO run_count (mart_id, runs) SELECT mart_id, count(*) FROM run GROUP BY 1 "
      "ON CONFLICT (mart_id) DO UPDATE SET runs = excluded.runs");
  const ScopedValue allowed{may_change_audit, true};
  catalog::store::run(R"(
      WITH d AS MATERIALIZED (SELECT mart_id, run_id, business_date, impact FROM changed_date)
      UPDATE cause c SET is_restatement = c.was_published, impact = d.impact
      FROM d
      WHERE c.impact IS NULL AND (c.mart_id, c.run_id) = (d.mart_id, d.run_id)
        AND coalesce(c.business_date, 'infinity') = coalesce(d.business_date, 'infinity'))");
  for (const TableId mart :
       catalog::store::run("SELECT mart_id FROM run EXCEPT SELECT mart_id FROM chain ORDER BY 1")
           .column<TableId>()) {
    chain_old_runs(mart);
  }
}

SQL_FUNCTION(refuse_change) {
  if (may_change_audit) return pg::kVoid;
  throw pg::Error{ERRCODE_INSUFFICIENT_PRIVILEGE, "the audit of late_arrival cannot be changed"}
      .detail(fmt::format("Only runs write to \"{}\", and they only append.",
                          RelationGetRelationName(pg::trigger_data(call).tg_relation)))
      .hint("Correct the source and reconcile; the correction is audited too.");
}

}  // namespace late_arrival::audit
