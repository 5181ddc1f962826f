#include "finality/evidence.hpp"

#include "catalog/store.hpp"
#include "catalog/tables.hpp"
#include "finality/date_states.hpp"
#include "finality/rules.hpp"
#include "mart/definition.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::finality {
namespace {

bool may_read(TableId source) {
  const Oid table = catalog::tables::oid_of(source);
  return OidIsValid(table) ? pg::can_read_all(GetUserId(), table) : catalog::tables::is_own(source);
}

std::vector<TableId> sources_with_evidence(TableId mart, DayRange days,
                                           const pg::HeldSnapshot& snapshot) {
  return catalog::store::run_at(snapshot, R"(
      SELECT DISTINCT source_id FROM evidence WHERE mart_id = $1 AND business_date BETWEEN $2 AND $3)",
                                mart, days.first, days.last)
      .column<TableId>();
}

std::vector<TableId> readable_sources(TableId mart) {
  std::vector<TableId> sources = sources_with_evidence(mart, kAllDays, pg::HeldSnapshot::latest());
  std::erase_if(sources, [](TableId source) { return !may_read(source); });
  return sources;
}

// Reads the evidence of runs up to `through`. Without `through` it reads all, held rows included.
void read_evidence(TableId mart, DayRange days, const std::vector<TableId>& sources,
                   std::optional<RunId> through, const pg::HeldSnapshot& snapshot,
                   const pg::RowHandler& on_row) {
  catalog::store::stream(snapshot, R"(
      SELECT business_date, run_id, t.table_oid::regclass, class, written_by, processed_at, old_row,
             new_row, row_count
      FROM evidence e JOIN located_table t ON t.table_id = e.source_id
      WHERE mart_id = $1 AND business_date BETWEEN $2 AND $3 AND source_id = ANY ($4)
        AND ($5 IS NULL OR run_id <= $5)
      ORDER BY business_date, run_id, processed_at, old_row, new_row)",
                         on_row, mart, days.first, days.last, sources, through);
}

// Translates a scope from the mart's column names to those of the source columns that they come
// from.  Returns nullopt if one of the mart's columns is computed.
std::optional<pg::Value> scope_in_source(TableId mart, const Scope& scope) {
  const std::vector<TargetEntry*> outputs = pg::outputs_of(mart::definition::load(mart));
  pg::JsonMembers members = scope.members();
  for (auto& [name, value] : members) {
    const auto output = std::ranges::find(outputs, name, &TargetEntry::resname);
    if (output == outputs.end() || (*output)->resorigcol <= 0) return std::nullopt;
    name = pg::call(get_attname, (*output)->resorigtbl, (*output)->resorigcol, false);
  }
  return pg::object_of(members);
}

}  // namespace

std::optional<std::vector<pg::TableColumn>> evidence_columns(const mart::MartPlan& plan,
                                                             const mart::Leaf& leaf) {
  const mart::WantedColumns* read = plan.columns_read(leaf);
  if (read == nullptr) return std::nullopt;
  const mart::Input& input = leaf.input.value();
  const pg::OpenTable table{input.table, NoLock};
  std::set<AttrNumber> numbers;
  for (const pg::TableColumn& column : read->all) numbers.insert(column.number);
  for (const AttrNumber number : pg::key_of(table)) numbers.insert(number);
  if (leaf.date_column != InvalidAttrNumber) numbers.insert(leaf.date_column);
  if (!input.source) {
    for (const std::string& name : catalog::marts::require(input.id).config.grain)
      numbers.insert(pg::call(get_attnum, input.table, name.c_str()));
  }
  return mart::columns_to_copy(input.table, numbers).value_or(read->all);
}

void request_evidence(const mart::MartPlan& plan, bool has_final_dates) {
  catalog::copy_requests::Request request;
  for (const mart::Leaf& leaf : plan.leaves()) {
    const auto columns = has_final_dates ? evidence_columns(plan, leaf) : std::nullopt;
    if (columns) catalog::copy_requests::add(request, leaf.input.value().id, *columns);
  }
  catalog::copy_requests::save(plan.mart().id, catalog::copy_requests::Use::evidence, request);
}

EvidenceWriter::EvidenceWriter(TableId mart)
    : mart_{mart},
      table_{catalog::store::relation("evidence"),
             {"mart_id", "business_date", "run_id", "source_id", "class", "written_by",
              "processed_at", "old_row", "new_row", "row_count"}} {}

void EvidenceWriter::add(const Evidence& evidence) {
  const journal::Mark& mark = evidence.mark;
  table_.add(mart_, evidence.date, evidence.run, mark.source, name_of(shown_kind(mark.kind)),
             mark.written_by, evidence.written_at, evidence.old_row, evidence.new_row,
             evidence.rows);
}

void attribute_evidence(const mart::MartPlan& plan, const DateSet& dates, const Scope& scope,
                        RunId run) {
  if (dates.ranges().empty()) return;
  const std::optional<pg::Value> wanted = scope_in_source(plan.mart().id, scope);
  if (!wanted) return;
  catalog::store::run(R"(
      UPDATE evidence SET run_id = $4
      FROM unnest($2, $3) AS wanted (first_day, last_day)
      WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day AND run_id IS NULL
        AND ($5 = '{}' OR old_row @> $5 OR new_row @> $5))",
                      plan.mart().id, dates.firsts(), dates.lasts(), run, *wanted);
}

DateSet partly_decided_dates(TableId mart, const DateSet& dates) {
  if (dates.ranges().empty()) return {};
  return set_of(catalog::store::run(R"(
      SELECT DISTINCT business_date
      FROM unnest($2, $3) AS wanted (first_day, last_day),
           (SELECT mart_id, business_date, run_id FROM cause
            UNION ALL SELECT mart_id, business_date, run_id FROM adjustment) changed
      JOIN run USING (mart_id, run_id)
      WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day
        AND (details -> 'scope' <> '{}' OR details ? 'cascade_from'))",
                                    mart, dates.firsts(), dates.lasts()));
}

void discard_held_evidence(TableId mart, const DateSet& dates) {
  if (dates.ranges().empty()) return;
  catalog::store::run(R"(
      DELETE FROM evidence USING unnest($2, $3) AS wanted (first_day, last_day)
      WHERE mart_id = $1 AND business_date BETWEEN first_day AND last_day AND run_id IS NULL)",
                      mart, dates.firsts(), dates.lasts());
}

void remove_readable_evidence(TableId mart, RunId through) {
  catalog::store::run(
      "DELETE FROM evidence WHERE mart_id = $1 AND run_id <= $2 AND source_id = ANY ($3)", mart,
      through, readable_sources(mart));
}

void read_readable_evidence(TableId mart, RunId through, const pg::RowHandler& on_row) {
  read_evidence(mart, kAllDays, readable_sources(mart), through, pg::HeldSnapshot::latest(),
                on_row);
}

void count_old_evidence() {
  catalog::store::run(R"(
      INSERT INTO evidence (mart_id, business_date, source_id, class, written_by, row_count)
      SELECT mart_id, business_date, source_id, kind, nullif(written_by, ''), nullif(row_count, 0)
      FROM deferred_cause JOIN date_state USING (mart_id, business_date)
      WHERE hold IS NOT NULL AND source_id <> mart_id)");
}

SQL_FUNCTION(changed_rows) {
  const catalog::Mart mart = catalog::marts::require_readable(call.required<Oid>(0));
  const DayRange days = mart_dates_in(mart, call.days(1, 2));
  const auto snapshot = pg::HeldSnapshot::of_transaction();
  const std::vector<TableId> sources = sources_with_evidence(mart.id, days, snapshot);
  // The caller must be able to read each source that has evidence.  A caller who can read none of
  // the mart's inputs is refused even if there is no evidence, so that an empty result does not
  // mislead.
  const std::vector<TableId> inputs = catalog::marts::inputs_of(mart.id);
  for (const TableId source : std::ranges::any_of(inputs, may_read) ? sources : inputs) {
    if (may_read(source)) continue;
    throw pg::Error{
        ERRCODE_INSUFFICIENT_PRIVILEGE,
        fmt::format("permission denied for table {}", catalog::tables::name_of(source).name)}
        .hint("This needs SELECT on the whole source, with no row security in effect.");
  }
  const pg::RowWriter rows = call.rows();
  read_evidence(mart.id, days, sources, {}, snapshot,
                [&](TupleTableSlot& row) { rows.add_row(pg::values_of(row)); });
  return pg::kVoid;
}

}  // namespace late_arrival::finality
