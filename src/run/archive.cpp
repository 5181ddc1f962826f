// archive_audit(): moving the audit rows of earlier runs to a table of the caller's.
//
// The chain keeps the digest of each run's audit rows, so it still verifies once they are gone.  A
// baseline of the mart after the last archived run replaces them for reading past states.

#include <algorithm>

#include "audit/audit.hpp"
#include "audit/proof.hpp"
#include "catalog/installation.hpp"
#include "catalog/locks.hpp"
#include "finality/evidence.hpp"
#include "update/resume.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "commands/defrem.h"
}

namespace late_arrival::run {
namespace {

// The columns of the view "audit" that an archive must have.
constexpr std::array kArchivedColumns{"audit_id", "run_id", "business_date", "grain",      "change",
                                      "before",   "after",  "impact",        "recorded_at"};

pg::TableName archive_named(const std::string& name) {
  RangeVar* given = pg::parse_table_name(name, "archive");
  const Oid table = pg::call([&] { return RangeVarGetRelid(given, AccessShareLock, true); });
  const Oid schema = OidIsValid(table) ? pg::call(get_rel_namespace, table)
                                       : pg::call(RangeVarGetCreationNamespace, given);
  if (pg::call(isAnyTempNamespace, schema)) {
    throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                    fmt::format("archive \"{}\" cannot be temporary", given->relname)}
        .hint("Name a table in a permanent schema.");
  }
  return {pg::call(get_namespace_name, schema), given->relname};
}

// Inserts as the caller, who therefore needs the privileges for it.  `rows` is the text after FROM:
// a relation, and perhaps a WHERE clause.
void copy_into(const pg::TableName& archive, const std::vector<std::string>& columns,
               const std::string& rows, const pg::RowSets& named_rows, std::int64_t expected) {
  const std::string list = pg::quoted_list(columns);
  const std::string text =
      fmt::format("INSERT INTO {} ({}) SELECT {} FROM {}", archive.sql(), list, list, rows);
  const std::int64_t written = pg::execute({text.c_str(), nullptr, false, named_rows}).processed();
  if (written == expected) return;
  throw pg::Error{ERRCODE_TRIGGERED_ACTION_EXCEPTION,
                  fmt::format("could not write every row to archive \"{}\"", archive.name)}
      .detail(fmt::format("Of {} rows, {} were written.", expected, written))
      .hint("Look for a trigger or a rule on the table that skips rows.");
}

// A table that the caller made may lack the columns that name the mart.
std::vector<std::string> prepare_archive(const pg::TableName& archive) {
  if (!OidIsValid(pg::find_table(archive)))
    pg::execute(
        fmt::format("CREATE TABLE {} AS TABLE late_arrival.audit WITH NO DATA", archive.sql()));
  const pg::OpenTable table{pg::find_table(archive), AccessShareLock};
  std::vector<std::string> columns{kArchivedColumns.begin(), kArchivedColumns.end()};
  for (const std::string& name : columns) {
    if (table.column(name)) continue;
    throw pg::Error{ERRCODE_INVALID_TABLE_DEFINITION,
                    fmt::format(R"(archive "{}" has no column "{}")", archive.name, name)}
        .hint(
            "Name a table with the columns of late_arrival.audit, or one that does not exist yet.");
  }
  for (const char* name : {"mart", "mart_name", "mart_schema"}) {
    if (table.column(name)) columns.emplace_back(name);
  }
  return columns;
}

// The evidence of those runs goes to a second table, if they have any.
void archive_evidence(const catalog::Mart& mart, RunId through, pg::TableName archive) {
  const std::vector<pg::Column> columns{
      {"business_date", DATEOID}, {"run_id", INT8OID},     {"source", REGCLASSOID},
      {"class", TEXTOID},         {"written_by", TEXTOID}, {"processed_at", TIMESTAMPTZOID},
      {"old_row", JSONBOID},      {"new_row", JSONBOID},   {"row_count", INT8OID}};
  const pg::NamedRows rows{"archived_evidence", columns};
  finality::read_readable_evidence(mart.id, through,
                                   [&](TupleTableSlot& row) { rows.add_row(pg::values_of(row)); });
  if (rows.size() == 0) return;
  archive.name = pg::call(makeObjectName, archive.name.c_str(), nullptr, "changed_rows");
  if (!OidIsValid(pg::find_table(archive)))
    pg::execute(fmt::format("CREATE TABLE {} ({})", archive.sql(),
                            join(columns, ", ", pg::column_definition)));
  copy_into(archive, pg::names_of(columns), rows.name(), {&rows}, rows.size());
  finality::remove_readable_evidence(mart.id, through);
}

// Verifies the rows before they are archived.  Once they are gone, nobody could tell that they had
// not matched their digest.
void require_sound(const catalog::Mart& mart, RunId through, const pg::HeldSnapshot& snapshot) {
  const std::vector<audit::Problem> problems = audit::problems_of(mart, through, snapshot);
  if (problems.empty()) return;
  throw pg::Error{ERRCODE_DATA_CORRUPTED,
                  fmt::format("cannot archive the audit of mart \"{}\"", mart.name)}
      .detail(fmt::format("It does not verify at run {}: {}.",
                          static_cast<std::int64_t>(problems.front().run.value_or(through)),
                          problems.front().text))
      .hint("See late_arrival.verify_audit, and archive only the runs before that one.");
}

// Stores a baseline of the state after the last archived run, and returns its digest.  If that run
// has a baseline already, it stores nothing and returns all zeros.
pg::Digest store_boundary(const audit::History& history, TableId mart, audit::Baseline boundary) {
  if (std::ranges::count(history.baselines(), boundary.run, &audit::Baseline::run) > 0) return {};
  std::optional<audit::BaselineWriter> writer;
  const std::vector<audit::CopiedColumn> as_json;
  const auto add = [&](const audit::PastRow& row) {
    writer.value().add(
        {row.date, row.refreshed_at, as_json, std::array{pg::object_of(row.members)}});
  };
  history.read_state_after(boundary.run, {add, [](const auto& /*row*/) { return false; },
                                          [&] { writer.emplace(mart, boundary); }});
  return writer.value().finish();
}

}  // namespace

SQL_FUNCTION(archive_audit) {
  catalog::installation::require_ready("late_arrival.archive_audit()");
  const auto table = call.required<Oid>(0);
  const TableId id = catalog::marts::require_readable(table).id;
  pg::require_ownership(table);
  const pg::Instant before = std::min(call.required<pg::Instant>(1), pg::clock_now());
  const pg::TableName archive = archive_named(call.required<std::string>(2));
  update::resume();
  catalog::locks::acquire(catalog::locks::Purpose::mart, id);
  const catalog::Mart mart = catalog::marts::require(table);
  const std::vector<std::string> columns = prepare_archive(archive);

  const auto snapshot = pg::HeldSnapshot::of_transaction();
  const audit::History history{mart, snapshot};
  if (before == pg::Instant{DT_NOBEGIN}) return call.result(std::int64_t{0});
  const std::optional<RunId> through =
      history.last_run_by(pg::Instant{static_cast<std::int64_t>(before) - 1});
  const std::optional<audit::ArchiveBoundary> earlier = history.archive_boundary();
  if (!through || (earlier && *through <= earlier->run) || *through < history.first_run())
    return call.result(std::int64_t{0});
  require_sound(mart, *through, snapshot);

  const std::int64_t rows = history.rows_through(*through);
  copy_into(archive, columns,
            fmt::format("late_arrival.audit WHERE mart OPERATOR(pg_catalog.=) {}::pg_catalog.oid "
                        "AND run_id OPERATOR(pg_catalog.<=) {}",
                        table, static_cast<std::int64_t>(*through)),
            {}, rows);
  archive_evidence(mart, *through, archive);
  const pg::Value details = pg::json_object({{"through_run", pg::to_value(*through)},
                                             {"before", pg::to_value(before)},
                                             {"table", pg::to_value(archive.sql())},
                                             {"rows", pg::to_value(rows)}});
  audit::record(mart, {.action = audit::Action::archive, .details = details},
                {.store_baseline = [&](RunId run) {
                  return store_boundary(history, id, {*through, run});
                }});
  audit::remove_through(id, *through);
  return call.result(rows);
}

}  // namespace late_arrival::run
