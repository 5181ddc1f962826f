#include "run/merge.hpp"

#include <bit>

#include "catalog/installation.hpp"
#include "core/scoped_value.hpp"
#include "pg/query.hpp"
#include "pg/trigger.hpp"

extern "C" {
#include "storage/bufmgr.h"
}

namespace late_arrival::run {
namespace {

// The table that a run is writing, and the trigger depth at which it does so. guard_mart() allows
// only that statement, and not one that a user's trigger starts from within it.
struct Pass {
  Oid table = InvalidOid;
  int32 trigger_depth = 0;
};

Pass pass;

constexpr std::int64_t kMaxRowsOfKeptPlan = 1000;

// The logarithm of the table's size in pages, so that a cached plan is replaced when the size
// doubles or halves.  Nothing for a partitioned table.
std::optional<int> size_class_of(Oid oid) {
  const pg::OpenTable table{oid, AccessShareLock};
  if (table.form().relkind != RELKIND_RELATION) return std::nullopt;
  return std::bit_width(pg::call(RelationGetNumberOfBlocksInFork, table.get(), MAIN_FORKNUM));
}

int32 trigger_depth() {
  return pg::call([] { return DatumGetInt32(DirectFunctionCall1(pg_trigger_depth, 0)); });
}

// The mart's columns go by position, so that no name of the user's can clash with ours.
std::vector<pg::Column> change_columns(const mart::Shape& shape) {
  std::vector<pg::Column> columns;
  for (pg::Column column : shape.columns()) {  // NOLINT(*-slicing, *-for-range-copy)
    column.name = fmt::format("c{}", columns.size());
    columns.push_back(column);
  }
  columns.insert(columns.end(), {{"in_table", OIDOID}, {"at_tuple", TIDOID}, {"is_gone", BOOLOID}});
  return columns;
}

}  // namespace

Merge::Merge(const mart::MartPlan& plan)
    : plan_{plan}, rows_{"difference", change_columns(plan.shape())} {}

void Merge::add(const mart::Change& change) {
  dates_.add(change.date);
  const int width = static_cast<int>(plan_.shape().columns().size());
  pg::RowValues values = pg::values_of(change.either());
  values.resize(width);
  ItemPointerData nowhere;
  if (change.published != nullptr) {
    values.push_back(pg::value_of(*change.published, width));
    values.push_back(pg::value_of(*change.published, width + 1));
  } else {
    // A new row has no ctid, so it gets a made-up one that matches nothing.  Each gets a different
    // one, because a hash join cannot spill to disk if all its rows have the same key.
    ItemPointerSet(&nowhere, MaxBlockNumber - rows_.size() % (MaxBlockNumber / 2), 1);
    values.push_back(pg::to_value(InvalidOid));
    values.push_back({TIDOID, PointerGetDatum(&nowhere), false});
  }
  values.push_back(pg::to_value(change.actual == nullptr));
  rows_.add_row(values);
}

// Rows are matched by tableoid and ctid, which is exact for any grain, even one with NULLs.  The
// mart's lock keeps other runs from moving a row after we have read it.
std::string Merge::statement(const std::string& filter) const {
  const mart::Shape& shape = plan_.shape();
  std::vector<std::string> names = pg::names_of(shape.columns());
  std::vector<std::string> values;
  for (std::size_t i = 0; i < names.size(); ++i) values.push_back(fmt::format("d.c{}", i));
  std::vector<int> updated = shape.measures();
  if (const std::optional<std::string>& refreshed = plan_.mart().config.refreshed_column) {
    updated.push_back(static_cast<int>(names.size()));
    names.push_back(*refreshed);
    values.emplace_back("$1");
  }

  const std::string assignments = join(updated, ", ", [&](int at) {
    return fmt::format("{} = {}", pg::quoted(names[at]), values[at]);
  });
  return fmt::format(
      "MERGE INTO {} AS m USING difference AS d ON m.ctid = d.at_tuple AND m.tableoid = d.in_table "
      "AND {} WHEN MATCHED AND d.is_gone THEN DELETE "
      "WHEN MATCHED THEN {} "
      "WHEN NOT MATCHED AND d.in_table = 0 THEN INSERT ({}) VALUES ({})",
      pg::name_of(plan_.mart().table).sql(), filter,
      updated.empty() ? "DO NOTHING" : "UPDATE SET " + assignments, pg::quoted_list(names),
      join(values, ", "));
}

void Merge::execute(pg::Instant refreshed_at) {
  if (rows_.size() == 0) return;
  // The planner prices each ctid as a read from disk, and would rather scan the whole mart.  But
  // the run has just read those pages, so we understate the number of rows.
  rows_.set_estimate(std::min(rows_.size(), 10 + rows_.size() / 100));
  const pg::AsRole role = plan_.as_owner();
  const ScopedValue allowed{pass, Pass{plan_.mart().table, trigger_depth()}};
  // The plan of a small change is kept, until the table's size doubles or halves.
  const std::optional<int> size =
      rows_.size() <= kMaxRowsOfKeptPlan ? size_class_of(plan_.mart().table) : std::nullopt;
  std::vector<pg::Value> parameters{pg::to_value(refreshed_at)};
  std::string text = statement(plan_.partition_filter(dates_, parameters));
  if (size) text += fmt::format(" /* {} */", *size);
  const std::int64_t written = pg::execute({size ? pg::lasting(text) : text.c_str(),
                                            nullptr,
                                            size.has_value(),
                                            {&rows_},
                                            size.has_value()},
                                           parameters)
                                   .processed();
  if (written != rows_.size()) {
    throw pg::Error{ERRCODE_TRIGGERED_ACTION_EXCEPTION,
                    fmt::format("could not write every change to mart \"{}\"", plan_.mart().name)}
        .detail(fmt::format("Of {} rows, {} were written.", rows_.size(), written))
        .hint("Look for a trigger on the table that skips rows.");
  }
}

bool is_being_merged(Oid table) { return pass.table == table; }

SQL_FUNCTION(guard_mart) {
  const Oid table = RelationGetRelid(pg::trigger_data(call, TRIGGER_EVENT_BEFORE).tg_relation);
  if (table == pass.table && trigger_depth() == pass.trigger_depth + 1) return pg::kVoid;
  if (catalog::installation::is_restoring()) return pg::kVoid;
  const std::optional<catalog::Mart> mart =
      catalog::marts::of_table(pg::with_ancestors(table).back());
  if (!mart) return pg::kVoid;
  throw pg::Error{ERRCODE_WRONG_OBJECT_TYPE,
                  fmt::format("cannot change mart \"{}\" directly", mart->name)}
      .detail("Only its runs write to it, so that its audit explains every figure.")
      .hint(
          "Change its source, or free the table with late_arrival.drop_mart(keep_table => true).");
}

}  // namespace late_arrival::run
