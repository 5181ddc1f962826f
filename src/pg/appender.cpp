#include "pg/appender.hpp"

#include <algorithm>

extern "C" {
#include "access/tableam.h"
#include "executor/executor.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteHandler.h"
}

namespace late_arrival::pg {
namespace {

[[noreturn]] void refuse_columns(const OpenTable& table) {
  throw Error{ERRCODE_DATA_CORRUPTED,
              fmt::format("table \"{}\" has unexpected columns", table.name())}
      .hint("If the library was just upgraded, run ALTER EXTENSION late_arrival UPDATE.");
}

}  // namespace

Appender::Appender(Oid table, std::initializer_list<const char*> columns)
    : table_{table, RowExclusiveLock} {
  TupleDesc all = RelationGetDescr(table_.get());
  for (const char* name : columns) {
    // Nearly always the column is where the list has it.
    int at = static_cast<int>(positions_.size());
    if (at >= all->natts || namestrcmp(&TupleDescAttr(all, at)->attname, name) != 0) {
      at = attnameAttNum(table_.get(), name, false) - 1;
    }
    if (at < 0) refuse_columns(table_);
    positions_.push_back(at);
  }
  call([&] {
    executor_ = CreateExecutorState();
    MemoryContext caller = MemoryContextSwitchTo(executor_->es_query_cxt);
    target_ = makeNode(ResultRelInfo);
    InitResultRelInfo(target_, table_.get(), 0, nullptr, 0);
    target_->ri_TrigDesc = nullptr;
    ExecOpenIndices(target_, false);
    slot_ = table_slot_create(table_.get(), nullptr);
    MemoryContextSwitchTo(caller);
  });
  if (std::ssize(positions_) < all->natts) prepare_defaults();
}

void Appender::prepare_defaults() {
  for (const TableColumn& column : table_.columns()) {
    if (column.generated || std::ranges::count(positions_, column.number - 1) > 0) continue;
    auto* value = reinterpret_cast<Expr*>(call(build_column_default, table_.get(), column.number));
    if (value != nullptr)
      defaults_.emplace_back(column.number - 1, call(ExecPrepareExpr, value, executor_));
  }
}

Appender::~Appender() noexcept(false) {
  cleanup_([&] {
    ExecDropSingleTupleTableSlot(slot_);
    ExecCloseIndices(target_);
    FreeExecutorState(executor_);
  });
}

void Appender::add_row(std::span<const Value> values) {
  TupleDesc columns = slot_->tts_tupleDescriptor;
  const auto has_type = [&](Value value, int at) {
    return TupleDescAttr(columns, at)->atttypid == value.type;
  };
  if (!std::ranges::equal(values, positions_, has_type)) refuse_columns(table_);
  call([&] {
    ExecClearTuple(slot_);
    ResetPerTupleExprContext(executor_);
    std::fill_n(slot_->tts_isnull, columns->natts, true);
    for (std::size_t i = 0; i < values.size(); ++i) {
      slot_->tts_values[positions_[i]] = values[i].datum;
      slot_->tts_isnull[positions_[i]] = values[i].is_null;
    }
    for (const auto& [at, value] : defaults_) {
      slot_->tts_values[at] = ExecEvalExprSwitchContext(value, GetPerTupleExprContext(executor_),
                                                        &slot_->tts_isnull[at]);
    }
    ExecSimpleRelationInsert(target_, executor_, ExecStoreVirtualTuple(slot_));
  });
}

}  // namespace late_arrival::pg
