#include "capture/layout.hpp"

#include <algorithm>

#include "capture/late_batch.hpp"
#include "catalog/installation.hpp"
#include "pg/table_cache.hpp"

extern "C" {
#include "access/relation.h"
#include "executor/executor.h"
#include "rewrite/rewriteHandler.h"
}

namespace late_arrival::capture {
namespace {

std::optional<pg::TableColumn> column_named(const pg::OpenTable& table,
                                            const std::optional<std::string>& name) {
  return name ? table.column(*name) : std::nullopt;
}

DateColumn date_column(const pg::OpenTable& table, const std::optional<std::string>& name) {
  const std::optional<pg::TableColumn> column = column_named(table, name);
  if (!column) return {};
  const std::optional<pg::DateType> type = pg::date_type_of(column->type);
  return type ? DateColumn{column->number, *type, column->generated, column->is_virtual}
              : DateColumn{};
}

// Every date type is passed by value, so the result outlives the executor's memory.
NullableDatum compute_virtual(Oid table, AttrNumber column, TupleTableSlot* row) {
  Relation relation = relation_open(table, NoLock);
  EState* executor = CreateExecutorState();
  MemoryContext caller = MemoryContextSwitchTo(executor->es_query_cxt);
  auto* expression = reinterpret_cast<Expr*>(build_column_default(relation, column));
  ExprContext* context = GetPerTupleExprContext(executor);
  context->ecxt_scantuple = row;
  NullableDatum value{};
  value.value = ExecEvalExpr(ExecPrepareExpr(expression, executor), context, &value.isnull);
  MemoryContextSwitchTo(caller);
  FreeExecutorState(executor);
  relation_close(relation, NoLock);
  return value;
}

std::optional<Layout> load(Oid oid) {
  const std::optional<catalog::Source> source = catalog::sources::covering(oid);
  if (!source) return std::nullopt;

  const pg::OpenTable table{oid, AccessShareLock};
  std::vector<pg::TableColumn> columns = table.columns();
  std::ranges::sort(columns, {}, [&](const pg::TableColumn& column) {
    return pg::call(get_attnum, source->table, column.name.c_str());
  });
  Layout layout{Classifier{*source, table}, {}, pack_columns(source->table, columns)};
  for (const pg::TableColumn& column : columns) {
    layout.columns.push_back({column, pg::JsonEncoder{column.type}});
    layout.is_plain &= pg::is_plain(layout.columns.back().encoder.form());
    if (column.name == source->config.class_column && can_hold_class(column)) {
      layout.class_column = column;
    }
    if (column.name == source->config.lag_column && can_hold_lag(column))
      layout.lag_column = column;
  }
  return layout;
}

}  // namespace

Classifier::Classifier(const catalog::Source& from, const pg::OpenTable& written)
    : source{from.id},
      table{written.oid()},
      late_after{from.config.late_after},
      zone{pg::TimeZone::named(from.config.time_zone)},
      business{date_column(written, from.config.business_date)},
      arrived{date_column(written, from.config.arrived_at)},
      modified{date_column(written, from.config.modified_at)} {}

pg::Instant Classifier::arrival_of(const RowDates& row, pg::Instant now) {
  if (!pg::day_of(arrived.type, row.arrived, zone)) return now;
  return pg::instant_of(arrived.type, row.arrived, zone).value_or(now);
}

bool Classifier::modified_after_arrival(const RowDates& row, pg::Instant now) {
  return pg::instant_of(modified.type, row.modified, zone) > arrival_of(row, now);
}

RowDates Classifier::dates_in(TupleTableSlot* slot) const {
  return pg::call([&] {
    const auto read = [&](DateColumn column) {
      NullableDatum value{0, true};
      if (column.is_virtual) return compute_virtual(table, column.number, slot);
      if (column.exists()) value.value = slot_getattr(slot, column.number, &value.isnull);
      return value;
    };
    return RowDates{read(business), read(arrived), read(modified)};
  });
}

// Every change of configuration replaces the triggers, and so empties the table's entry.
std::shared_ptr<const Layout> layout_of(Oid table) {
  static pg::TableCache<Layout> cache;
  if (catalog::installation::is_restoring()) return nullptr;
  return cache.get(table, load);
}

bool can_hold_class(const pg::TableColumn& column) {
  constexpr int kLongestClass = name_of(ChangeKind::backfill).size();
  const bool fits = column.typmod < 0 || column.typmod - VARHDRSZ >= kLongestClass;
  return !column.generated && (column.type == TEXTOID || (column.type == VARCHAROID && fits));
}

bool can_hold_lag(const pg::TableColumn& column) {
  return !column.generated && (column.type == INT4OID || column.type == INT8OID);
}

}  // namespace late_arrival::capture
