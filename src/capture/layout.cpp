#include "capture/layout.hpp"

#include <algorithm>

#include "capture/late_batch.hpp"
#include "catalog/copy_requests.hpp"
#include "catalog/installation.hpp"
#include "catalog/store.hpp"
#include "pg/table_cache.hpp"

extern "C" {
#include "access/relation.h"
#include "executor/executor.h"
#include "rewrite/rewriteHandler.h"
#include "utils/datum.h"
}

namespace late_arrival::capture {
namespace {

std::optional<pg::TableColumn> column_named(const pg::OpenTable& table,
                                            const std::optional<std::string>& name) {
  return name ? table.column(*name) : std::nullopt;
}

DateColumn date_column(const pg::OpenTable& table, const std::optional<std::string>& name,
                       DateEncoding encoding = {}) {
  const std::optional<pg::TableColumn> column = column_named(table, name);
  if (!column) return {};
  const std::optional<pg::DateType> type = pg::date_type_of(column->type, encoding);
  return type ? DateColumn{column->number, *type, column->is_virtual} : DateColumn{};
}

// Every date type is passed by value, so the result outlives the executor's memory.
NullableDatum evaluate_column(Oid table, AttrNumber column, TupleTableSlot* row) {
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

// Whether both rows point to the same out-of-line value, which then need not be fetched.
bool shares_stored_value(RowChange change, int column) {
  const auto pointer_in = [&](const TupleTableSlot* row) {
    const char* value = DatumGetPointer(row->tts_values[column]);
    const bool is_stored_apart = !row->tts_isnull[column] && VARATT_IS_EXTERNAL_ONDISK(value);
    return is_stored_apart ? std::string_view{value, VARSIZE_EXTERNAL(value)} : "";
  };
  const std::string_view before = pointer_in(change.old_row);
  return !before.empty() && before == pointer_in(change.new_row);
}

// The request names columns by their numbers in the source, and a partition has numbers of its own.
void add_copied_columns(Layout& layout, const catalog::Source& source) {
  const auto wanted = catalog::copy_requests::of_table(source.id);
  if (!wanted) return;
  layout.copied.emplace();
  const DateColumn business = layout.classifier.business;
  for (const auto& [column, encoder] : layout.columns) {
    const AttrNumber number = pg::call(get_attnum, source.table, column.name.c_str());
    if (column.is_virtual || !std::ranges::binary_search(*wanted, number)) continue;
    layout.copied->add(number, column.type, column.number - 1,
                       column.number == business.number && business.type == pg::DateType::date);
    layout.last_read = std::max(layout.last_read, column.number);
  }
}

void add_measures(Layout& layout) {
  const Classifier& dates = layout.classifier;
  for (const auto& [column, encoder] : layout.columns) {
    if (encoder.is_number() && !column.is_virtual && column.number != dates.business.number)
      layout.measures.push_back({column.name, column.number, pg::call(getBaseType, column.type)});
  }
}

std::optional<Layout> load(Oid oid) {
  const std::optional<catalog::Source> source = catalog::sources::covering(oid);
  if (!source) return std::nullopt;

  const pg::OpenTable table{oid, AccessShareLock};
  std::vector<pg::TableColumn> columns = table.columns();
  std::ranges::sort(columns, {}, [&](const pg::TableColumn& column) {
    return pg::call(get_attnum, source->table, column.name.c_str());
  });
  Layout layout{Classifier{*source, table}, {}, pack_columns(columns)};
  for (const pg::TableColumn& column : columns) {
    layout.columns.push_back({column, pg::JsonEncoder{column.type}});
    if (!pg::is_plain(layout.columns.back().encoder.form())) {
      layout.is_plain = false;
      layout.needs_no_settings &= column.type == JSONBOID || pg::call(type_is_enum, column.type);
    }
    if (column.name == source->config.class_column && can_hold_class(column)) {
      layout.class_column = column;
    }
    if (column.name == source->config.lag_column && can_hold_lag(column))
      layout.lag_column = column;
  }
  const Classifier& dates = layout.classifier;
  layout.last_read = std::max({dates.business.number, dates.arrived.number, dates.modified.number});
  add_copied_columns(layout, *source);
  layout.has_revisions = dates.business.exists() && !catalog::store::awaits_update();
  if (dates.arrived.exists()) add_measures(layout);
  return layout;
}

}  // namespace

Classifier::Classifier(const catalog::Source& from, const pg::OpenTable& written)
    : source{from.id},
      table{written.oid()},
      late_after{from.config.late_after},
      zone{pg::TimeZone::named(from.config.time_zone)},
      business{date_column(written, from.config.business_date, from.config.date_encoding)},
      arrived{date_column(written, from.config.arrived_at)},
      modified{date_column(written, from.config.modified_at)} {}

pg::Instant Classifier::arrival_of(const RowDates& row, pg::Instant now) {
  if (!pg::day_of(arrived.type, row.arrived, zone)) return now;
  return pg::instant_of(arrived.type, row.arrived, zone).value_or(now);
}

bool Classifier::modified_after_arrival(const RowDates& row, pg::Instant now) {
  return pg::instant_of(modified.type, row.modified, zone) > arrival_of(row, now);
}

BusinessDate Classifier::day_of_modification(RowChange update) {
  const NullableDatum before = value_in(update.old_row, modified);
  const NullableDatum after = value_in(update.new_row, modified);
  if (!before.isnull && before.value == after.value) return std::nullopt;
  return pg::day_of(modified.type, after, zone);
}

NullableDatum Classifier::compute_virtual(TupleTableSlot* row, AttrNumber column) const {
  return pg::call(evaluate_column, table, column, row);
}

bool is_changed(RowChange update, int at) {
  const TupleTableSlot& before = *update.old_row;
  const TupleTableSlot& after = *update.new_row;
  if (before.tts_isnull[at] || after.tts_isnull[at])
    return before.tts_isnull[at] != after.tts_isnull[at];
  if (before.tts_values[at] == after.tts_values[at]) return false;
  const FormData_pg_attribute& column = *TupleDescAttr(before.tts_tupleDescriptor, at);
  if (column.attlen == -1 && shares_stored_value(update, at)) return false;
  return !pg::call(datum_image_eq, before.tts_values[at], after.tts_values[at], column.attbyval,
                   column.attlen);
}

// Columns of fixed length are compared first, since comparing a TOASTed value may mean fetching it.
bool Layout::differ(RowChange update) const {
  slot_getallattrs(update.old_row);
  slot_getallattrs(update.new_row);
  for (const bool is_varying : {false, true}) {
    for (const auto& [column, encoder] : columns) {
      const int at = column.number - 1;
      if ((TupleDescAttr(update.old_row->tts_tupleDescriptor, at)->attlen < 0) == is_varying &&
          !column.is_virtual && is_changed(update, at)) {
        return true;
      }
    }
  }
  return false;
}

bool Layout::differ_in_copied_columns(RowChange update) const {
  return std::ranges::any_of(copied->positions(), [&](int at) { return is_changed(update, at); });
}

// Every change of configuration replaces the triggers, which invalidates the table's cache entry.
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
