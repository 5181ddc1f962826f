// The per-row path: the functions in the WHEN clauses of the capture triggers.
//
// They count the row and give false, so that no trigger event is queued.  They give true once for
// a statement, to have its counts written when it ends, and for each row that came late.  Every
// local here is trivially destructible, and only the slow steps pass through the gate.

#include <array>
#include <new>
#include <span>

#include "capture/batch.hpp"
#include "catalog/settings.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "access/sysattr.h"
#include "replication/logicalworker.h"
}

namespace late_arrival::capture {
namespace {

enum class Event : std::uint8_t { insert, update, remove };

// The last cell of some kind that a statement counted in.  Runs of like rows skip the hash table.
struct RecentCell {
  Cell cell{};
  std::int64_t* count = nullptr;
};

// One statement's state for one trigger on one table.
struct Site {
  Classifier classifier;
  bool backfill = catalog::settings::backfill;
  std::optional<TableId> repointed_by =
      is_being_repointed(classifier.source) ? std::optional{repointing->dimension} : std::nullopt;
  bool flushes = !IsLogicalWorker();
  // The batch and the cells are valid while this equals Tally::generation.
  std::uint64_t generation = 0;
  Batch* batch = nullptr;
  Day today{};
  RecentCell usual{};
  RecentCell unusual{};
};
static_assert(std::is_trivially_destructible_v<Site>);

// Stands in fn_extra for a table whose writes are not captured.
char ignored_site;

bool is_trigger_column(const void* argument, AttrNumber number) {
  const Var* column = NODE_AS(Var, argument);
  return column != nullptr && (column->varno == INNER_VAR || column->varno == OUTER_VAR) &&
         column->varattno == number;
}

// Any writer may execute these functions.  Only a WHEN clause can pass them a system column of
// the inner or outer tuple, which proves that a row of that table is being written.
const List* trigger_arguments(const FmgrInfo& function) {
  const FuncExpr* call = NODE_AS(FuncExpr, function.fn_expr);
  if (call == nullptr || !is_trigger_column(linitial(call->args), TableOidAttributeNumber)) {
    throw pg::Error{ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
                    "rows can only be counted by the triggers of late_arrival"}
        .hint("Use late_arrival.touch to mark dates as changed.");
  }
  return call->args;
}

bool passes_date_columns(const List* arguments, const Classifier& classifier, Event event) {
  std::array<DateColumn, 3> expected{classifier.business};
  if (event == Event::insert)
    expected = {classifier.business, classifier.arrived, classifier.modified};
  if (event == Event::update) expected = {classifier.business, classifier.business};
  int position = 1;
  for (const DateColumn column : expected) {
    if (!column.exists()) continue;
    if (position >= list_length(arguments)) return false;
    const void* argument = list_nth(arguments, position++);
    const bool is_expanded =
        column.is_generated && pg::date_type_of(pg::type_of(argument)) == column.type;
    if (!is_expanded && !is_trigger_column(argument, column.number)) return false;
  }
  return position == list_length(arguments);
}

void* open_site(FunctionCallInfo fcinfo, Event event) {
  const List* arguments = trigger_arguments(*fcinfo->flinfo);
  const std::shared_ptr<const Layout> layout = layout_of(PG_GETARG_OID(0));
  if (!layout) return &ignored_site;

  Site site{layout->classifier};
  // Columns that are not the configured ones cannot be read, and the change must not be lost.
  if (!passes_date_columns(arguments, site.classifier, event)) site.classifier.business = {};
  return new (pg::call(MemoryContextAlloc, fcinfo->flinfo->fn_mcxt, sizeof(Site))) Site{site};
}

void join_batch(Site& site) {
  site.batch = &open_batch(site.classifier.source);
  site.today = site.classifier.zone.day_of(site.batch->began_at);
  site.usual.count = site.unusual.count = nullptr;
  site.generation = Tally::generation;
}

void count_in(Site& site, RecentCell& recent, Cell cell) {
  if (recent.count == nullptr || recent.cell != cell) [[unlikely]] {
    pg::enter([&] {
      std::int64_t& count = site.batch->tally.count_of(cell);
      if (site.generation != Tally::generation) join_batch(site);
      recent = {cell, &count};
    });
  }
  ++*recent.count;
}

// Each of the three gives whether the row came late.
bool count_insert(Site& site, const NullableDatum* values) {
  Classifier& classifier = site.classifier;
  RowDates dates{*values++};
  if (classifier.arrived.exists()) dates.arrived = *values++;
  if (classifier.modified.exists()) dates.modified = *values;

  Classification row = classifier.classify(dates, site.batch->began_at);
  if (site.backfill) row.kind = ChangeKind::backfill;
  const bool late = row.kind == ChangeKind::late;
  count_in(site, late ? site.unusual : site.usual, Cell::of(row.date, row.arrival, row.kind));
  return late;
}

bool count_update(Site& site, const NullableDatum* values) {
  const BusinessDate from = site.classifier.date_of(values[0]);
  const BusinessDate to = site.classifier.date_of(values[1]);
  if (site.repointed_by && from == to) [[unlikely]] {
    site.batch->tally.via = site.repointed_by;
    count_in(site, site.usual, Cell::of(to, site.today, ChangeKind::dimension));
    return false;
  }
  count_in(site, site.usual, Cell::of(to, site.today, ChangeKind::updated));
  if (from != to) count_in(site, site.unusual, Cell::of(from, site.today, ChangeKind::moved));
  return site.classifier.is_late(from, site.today) || site.classifier.is_late(to, site.today);
}

bool count_delete(Site& site, const NullableDatum* values) {
  const BusinessDate date = site.classifier.date_of(values[0]);
  count_in(site, site.usual, Cell::of(date, site.today, ChangeKind::deleted));
  return site.classifier.is_late(date, site.today);
}

template <Event event, bool (*count_dated)(Site&, const NullableDatum*)>
Datum count(FunctionCallInfo fcinfo) {
  // An update that moves a row to another partition makes one more call, for no table.
  if (PG_GETARG_DATUM(0) == 0) PG_RETURN_BOOL(false);

  void*& state = fcinfo->flinfo->fn_extra;
  if (state == nullptr) [[unlikely]] {
    state = pg::enter([&] { return open_site(fcinfo, event); });
  }
  if (state == &ignored_site) PG_RETURN_BOOL(false);
  Site& site = *static_cast<Site*>(state);
  if (site.generation != Tally::generation) [[unlikely]] {
    pg::enter([&] { join_batch(site); });
  }

  bool late = false;
  if (site.classifier.business.exists()) {
    late = count_dated(site, &fcinfo->args[1]);
  } else {
    count_in(site, site.usual, {kOpenEnd, site.today, ChangeKind::dimension});
  }

  Batch& batch = *site.batch;
  const bool copy_row = late && batch.queued_late_rows < catalog::settings::max_late_rows;
  if (!copy_row && (batch.queued_triggers > 0 || !site.flushes)) PG_RETURN_BOOL(false);
  batch.queued_late_rows += copy_row ? 1 : 0;
  ++batch.queued_triggers;
  PG_RETURN_BOOL(true);
}

}  // namespace

extern "C" {

PG_FUNCTION_INFO_V1(late_arrival_count_insert);
Datum late_arrival_count_insert(PG_FUNCTION_ARGS) {
  return count<Event::insert, count_insert>(fcinfo);
}

PG_FUNCTION_INFO_V1(late_arrival_count_update);
Datum late_arrival_count_update(PG_FUNCTION_ARGS) {
  return count<Event::update, count_update>(fcinfo);
}

PG_FUNCTION_INFO_V1(late_arrival_count_delete);
Datum late_arrival_count_delete(PG_FUNCTION_ARGS) {
  return count<Event::remove, count_delete>(fcinfo);
}

}  // extern "C"

}  // namespace late_arrival::capture
