#include "pg/table_rewrite.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "access/heapam.h"
#include "access/rewriteheap.h"
#include "catalog/pg_am.h"
#include "commands/cluster.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "storage/procarray.h"
}

namespace late_arrival::pg {
namespace {

// Nothing is frozen, so the table's oldest transaction ids stay what they were.
class HeapCopy {
 public:
  HeapCopy(Relation from, Relation to)
      : from_{from},
        horizon_{call(GetOldestNonRemovableTransactionId, from)},
        state_{call(begin_heap_rewrite, from, to, horizon_, from->rd_rel->relfrozenxid,
                    from->rd_rel->relminmxid)},
        row_{call(MakeSingleTupleTableSlot, RelationGetDescr(from), &TTSOpsVirtual)},
        executor_{call(CreateExecutorState)} {
    call(InitResultRelInfo, &target_, from, 0, nullptr, 0);
  }

  void run(const std::function<bool(TupleTableSlot&)>& change) {
    // A synchronised scan could begin in the middle.
    TableScanDesc scan = call(table_beginscan_strat, from_, SnapshotAny, 0, nullptr, true, false);
    const ScratchContext scratch;
    while (HeapTuple version = call(heap_getnext, scan, ForwardScanDirection)) {
      const ContextSwitch per_row = scratch.fresh();
      const HTSV_Result state =
          call([&] { return read(version, reinterpret_cast<HeapScanDesc>(scan)->rs_cbuf); });
      if (state == HEAPTUPLE_DEAD) {
        call(rewrite_heap_dead_tuple, state_, version);
        continue;
      }
      const bool is_current = state == HEAPTUPLE_LIVE || state == HEAPTUPLE_INSERT_IN_PROGRESS;
      const bool is_changed = is_current && change(*row_);
      call([&] { write(version, is_changed); });
    }
    call([&] {
      table_endscan(scan);
      end_heap_rewrite(state_);
      ExecDropSingleTupleTableSlot(row_);
      FreeExecutorState(executor_);
    });
  }

 private:
  HTSV_Result read(HeapTuple version, Buffer page) {
    CHECK_FOR_INTERRUPTS();
    // Judging a row may set its hint bits.
    LockBuffer(page, BUFFER_LOCK_EXCLUSIVE);
    const HTSV_Result state = HeapTupleSatisfiesVacuum(version, horizon_, page);
    LockBuffer(page, BUFFER_LOCK_UNLOCK);

    // Even unchanged rows are deformed and formed again.  A row that predates ADD COLUMN ...
    // DEFAULT gets that value from the catalog, and swapping the heaps erases it there.
    TupleDesc columns = row_->tts_tupleDescriptor;
    ExecClearTuple(row_);
    heap_deform_tuple(version, columns, row_->tts_values, row_->tts_isnull);
    for (int i = 0; i < columns->natts; ++i) {
      if (TupleDescAttr(columns, i)->attisdropped) row_->tts_isnull[i] = true;
    }
    ExecStoreVirtualTuple(row_);
    row_->tts_tid = version->t_self;
    row_->tts_tableOid = RelationGetRelid(from_);
    return state;
  }

  void write(HeapTuple version, bool is_changed) {
    TupleDesc columns = row_->tts_tupleDescriptor;
    if (is_changed && columns->constr != nullptr) {
      ResetPerTupleExprContext(executor_);
      ExecConstraints(&target_, row_, executor_);
    }
    rewrite_heap_tuple(state_, version,
                       heap_form_tuple(columns, row_->tts_values, row_->tts_isnull));
  }

  Relation from_;
  TransactionId horizon_;
  RewriteState state_;
  TupleTableSlot* row_;
  EState* executor_;
  ResultRelInfo target_{};
};

}  // namespace

bool can_rewrite(const OpenTable& table) {
  return table.form().relam == HEAP_TABLE_AM_OID && table.get()->rd_refcnt == 1 &&
         !call(AfterTriggerPendingOnRel, table.oid());
}

void rewrite_table(Oid table, const std::function<bool(TupleTableSlot&)>& change) {
  FormData_pg_class form;
  Oid copy = InvalidOid;
  {
    const OpenTable from{table, NoLock};
    form = from.form();
    // For serializable transactions, this counts as a write to every row.  Their predicate locks on
    // rows and pages must become locks on the table, because every row moves.
    call(CheckTableForSerializableConflictIn, from.get());
    call(TransferPredicateLocksToHeapRelation, from.get());
    copy = call(make_new_heap, table, form.reltablespace, form.relam, form.relpersistence,
                AccessExclusiveLock);
    const OpenTable to{copy, AccessExclusiveLock};
    HeapCopy{from.get(), to.get()}.run(change);
  }
  call([&] {
    finish_heap_swap(table, copy, /*is_system_catalog=*/false, /*swap_toast_by_content=*/false,
                     /*check_constraints=*/true, /*is_internal=*/true, form.relfrozenxid,
                     form.relminmxid, form.relpersistence);
    CommandCounterIncrement();
  });
}

}  // namespace late_arrival::pg
