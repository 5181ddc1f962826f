#include "pg/table_writer.hpp"

#include <algorithm>

#include "pg/index_scan.hpp"

extern "C" {
#include "catalog/indexing.h"
#include "executor/executor.h"
#include "rewrite/rewriteHandler.h"
}

namespace late_arrival::pg {

TableWriter::TableWriter(Oid table, std::span<const char* const> columns)
    : table_{table, RowExclusiveLock},
      positions_{positions_of(table_, columns)},
      values_(table_.get()->rd_att->natts, 0),
      nulls_(values_.size(), true),
      target_{call(CatalogOpenIndexes, table_.get())} {
  if (has_additions()) start_executor();
}

// Whether a write has to evaluate expressions: for the defaults of columns that the caller did not
// name, or for a check constraint or special index that an administrator added.
bool TableWriter::has_additions() const {
  const auto has_expression = [](const IndexInfo* index) {
    return index->ii_Expressions != NIL || index->ii_Predicate != NIL ||
           index->ii_ExclusionOps != nullptr;
  };
  return positions_.size() < values_.size() || table_.form().relchecks > 0 ||
         std::any_of(target_->ri_IndexRelationInfo,
                     target_->ri_IndexRelationInfo + target_->ri_NumIndices, has_expression);
}

void TableWriter::start_executor() {
  executor_ = call(CreateExecutorState);
  slot_ = call(MakeSingleTupleTableSlot, table_.get()->rd_att, &TTSOpsHeapTuple);
  for (const TableColumn& column : table_.columns()) {
    if (column.generated || std::ranges::count(positions_, column.number - 1) > 0) continue;
    auto* value = reinterpret_cast<Expr*>(call(build_column_default, table_.get(), column.number));
    if (value != nullptr)
      defaults_.emplace_back(column.number - 1, call(ExecPrepareExpr, value, executor_));
  }
}

TableWriter::~TableWriter() noexcept(false) {
  cleanup_([&] {
    CatalogCloseIndexes(target_);
    if (executor_ == nullptr) return;
    ExecDropSingleTupleTableSlot(slot_);
    FreeExecutorState(executor_);
  });
}

void TableWriter::write(std::span<const Value> values, ItemPointer replaced) {
  TupleDesc columns = RelationGetDescr(table_.get());
  const auto fits = [&](Value value, int at) {
    const FormData_pg_attribute& column = *TupleDescAttr(columns, at);
    return column.atttypid == value.type && !(value.is_null && column.attnotnull);
  };
  if (!std::ranges::equal(values, positions_, fits)) refuse_columns(table_);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values_[positions_[i]] = values[i].datum;
    nulls_[positions_[i]] = values[i].is_null;
  }
  call([&] {
    if (executor_ != nullptr) ResetPerTupleExprContext(executor_);
    for (const auto& [at, value] : defaults_) {
      values_[at] =
          ExecEvalExprSwitchContext(value, GetPerTupleExprContext(executor_), &nulls_[at]);
    }
    HeapTuple row = heap_form_tuple(columns, values_.data(), nulls_.data());
    if (executor_ != nullptr) {
      if (replaced != nullptr) CatalogTupleDelete(table_.get(), replaced);
      ExecSimpleRelationInsert(target_, executor_, ExecStoreHeapTuple(row, slot_, false));
    } else if (replaced != nullptr) {
      CatalogTupleUpdateWithInfo(table_.get(), replaced, row, target_);
    } else {
      CatalogTupleInsertWithInfo(table_.get(), row, target_);
    }
    heap_freetuple(row);
  });
}

void TableWriter::remove(ItemPointerData address) {
  call(CatalogTupleDelete, table_.get(), &address);
}

}  // namespace late_arrival::pg
