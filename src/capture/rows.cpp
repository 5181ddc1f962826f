// The per-row path: the functions in the WHEN clauses of the capture triggers.
//
// They do all the work on a row: they count it, copy the columns that marts read, and keep it whole
// if it came late.  Then they return false, so that the server queues no trigger event for the row.
// For a statement's first row they return true.  That one event fires write_marks() when the
// statement ends, which stores the batch.

#include <new>

#include "capture/batch.hpp"
#include "catalog/settings.hpp"
#include "pg/nodes.hpp"
#include "pg/trigger.hpp"

extern "C" {
#include "access/sysattr.h"
#include "replication/logicalworker.h"
}

namespace late_arrival::capture {
namespace {

using journal::CopyTag;

// Caches the cell that the statement last counted a row in.  Consecutive rows with the same date
// and class then skip the tally's hash table.
struct RecentCell {
  Cell cell{};
  CellRows* rows = nullptr;
};

// One statement's state for one trigger on one table.
class Site {
 public:
  explicit Site(const Classifier& classifier) : classifier_{classifier} {}

  void record(RowChange change) {
    if (generation_ != Tally::generation) [[unlikely]]
      join_batch();
    if (change.old_row == nullptr || change.new_row == nullptr) {
      slot_getsomeattrs(change.new_row != nullptr ? change.new_row : change.old_row,
                        layout_->last_read);
    } else if (!layout_->differ(change)) {
      return;
    }
    if (has_times_by_row_) [[unlikely]] {
      TupleTableSlot& row = *(change.old_row != nullptr ? change.old_row : change.new_row);
      set_arrival(arrival_time(classifier_, row, batch_->began_at));
    }

    if (!classifier_.business.exists()) {
      add(usual_, {kOpenEnd, arrival_, ChangeKind::dimension}, change);
    } else if (change.old_row == nullptr) {
      record_insert(change);
    } else if (change.new_row == nullptr) {
      record_delete(change);
    } else {
      record_update(change);
    }
  }

  // Whether a trigger has to be queued, to write the batch.
  bool wants_trigger() {
    if (batch_->queued_triggers > 0 || !flushes_) return false;
    ++batch_->queued_triggers;
    return true;
  }

 private:
  void join_batch() {
    batch_ = &open_batch(classifier_.source);
    layout_ = &batch_->use_layout_of(classifier_.table);
    // A tally that fills up makes us join again in the middle of a row.  If that row has an arrival
    // time of its own, it must not be reset.
    if (!has_times_by_row_) set_arrival(batch_->began_at);
    usual_.rows = unusual_.rows = nullptr;
    generation_ = Tally::generation;
  }

  void set_arrival(pg::Instant at) {
    arrived_at_ = at;
    arrival_ = classifier_.zone.day_of(at);
  }

  CellRows& rows_of(RecentCell& recent, Cell cell) {
    if (generation_ != Tally::generation) [[unlikely]]
      join_batch();
    if (recent.rows == nullptr || recent.cell != cell) [[unlikely]] {
      CellRows& rows = batch_->tally.rows_of(cell);
      if (generation_ != Tally::generation) join_batch();
      recent = {cell, &rows};
    }
    return *recent.rows;
  }

  // Counts a change in the cell, and copies its old row, its new row or both.
  void add(RecentCell& recent, Cell cell, RowChange change) {
    CellRows& rows = rows_of(recent, cell);
    ++rows.count;
    if (!batch_->tally.is_copying()) return;
    const bool is_update = change.old_row != nullptr && change.new_row != nullptr;
    if (is_update && !layout_->differ_in_copied_columns(change)) return;

    const std::size_t before = rows.copies.size();
    if (change.old_row != nullptr)
      layout_->copied->pack(*change.old_row, is_update ? CopyTag::replaced : CopyTag::removed,
                            rows.copies);
    if (change.new_row != nullptr)
      layout_->copied->pack(*change.new_row, CopyTag::added, rows.copies);
    batch_->tally.note_copied(cell, rows, rows.copies.size() - before);
  }

  void record_insert(RowChange change) {
    const RowDates dates = classifier_.dates_in(change.new_row);
    Classification row = classifier_.classify(dates, arrived_at_);
    if (backfill_) row.kind = ChangeKind::backfill;
    const bool is_late = row.kind == ChangeKind::late;
    add(is_late ? unusual_ : usual_, Cell::of(row.date, row.arrival, row.kind), change);
    if (row.arrival < arrival_ && row.date && is_revising())
      batch_->revisions.add_backdated(*layout_, *change.new_row, *row.date, row.arrival, arrival_);
    if (!is_late) return;
    const pg::Instant arrived_at = classifier_.arrival_of(dates, arrived_at_);
    batch_->late_rows.add(*layout_, {row.kind, *row.date, row.arrival, arrived_at}, change);
  }

  void record_delete(RowChange change) {
    const BusinessDate date = classifier_.date_in(change.old_row);
    add(usual_, Cell::of(date, arrival_, ChangeKind::deleted), change);
    keep_if_late(ChangeKind::deleted, date, change);
    if (is_revising() && classifier_.arrived.exists())
      batch_->revisions.add_delete(*layout_, classifier_, *change.old_row, arrival_);
    note_if_correction(change);
  }

  void record_update(RowChange change) {
    const BusinessDate from = classifier_.date_in(change.old_row);
    const BusinessDate to = classifier_.date_in(change.new_row);
    if (from != to) {
      add(usual_, Cell::of(to, arrival_, ChangeKind::updated), {nullptr, change.new_row});
      add(unusual_, Cell::of(from, arrival_, ChangeKind::moved), {change.old_row, nullptr});
    } else if (repointed_by_) {
      batch_->tally.via = repointed_by_;
      add(usual_, Cell::of(to, arrival_, ChangeKind::dimension), change);
    } else {
      add(usual_, Cell::of(to, arrival_, ChangeKind::updated), change);
    }
    if (is_revising() && classifier_.arrived.exists()) {
      batch_->revisions.add_update(*layout_, classifier_, change, arrival_,
                                   has_stated_arrival(classifier_.source));
    } else if (is_revising() && from != to) {
      batch_->revisions.add_move(from, to, arrival_);
    }
    note_if_correction(change);
    // An update that moves a row is late if either date is.
    if (!repointed_by_)
      keep_if_late(ChangeKind::updated, classifier_.is_late(to, arrival_) ? to : from, change);
  }

  // A backfill corrects the past instead of revising it, and a new surrogate key is no figure.
  [[nodiscard]] bool is_revising() const {
    return layout_->has_revisions && !backfill_ && !repointed_by_;
  }

  void note_if_correction(RowChange change) {
    if (backfill_ && layout_->has_revisions && !repointed_by_) [[unlikely]]
      batch_->revisions.add_correction(classifier_, *change.old_row);
  }

  void keep_if_late(ChangeKind kind, BusinessDate date, RowChange change) {
    if (date && classifier_.is_late(date, arrival_))
      batch_->late_rows.add(*layout_, {kind, *date, arrival_, arrived_at_}, change);
  }

  Classifier classifier_;
  bool backfill_ = catalog::settings::backfill;
  std::optional<TableId> repointed_by_ =
      is_being_repointed(classifier_.source) ? std::optional{repointing->dimension} : std::nullopt;
  bool has_times_by_row_ = has_times_by_row(classifier_.source);
  bool flushes_ = !IsLogicalWorker();
  // The pointers below are valid while this equals Tally::generation.
  std::uint64_t generation_ = 0;
  Batch* batch_ = nullptr;
  const Layout* layout_ = nullptr;
  // When the current row arrived, unless it has an arrived_at column that says otherwise.
  pg::Instant arrived_at_{};
  Day arrival_{};
  // Two cached cells, so that a few late or moved rows do not evict the cell of all the others.
  RecentCell usual_{};
  RecentCell unusual_{};
};
static_assert(std::is_trivially_destructible_v<Site>);

// Stands in fn_extra for a table whose writes are not captured.
char ignored_site;

// Null if the table's writes are not captured.
Site* site_for(FmgrInfo& function, Oid table) {
  if (function.fn_extra == nullptr) [[unlikely]] {
    const std::shared_ptr<const Layout> layout = layout_of(table);
    function.fn_extra = &ignored_site;
    if (layout) {
      function.fn_extra = new (pg::call(MemoryContextAlloc, function.fn_mcxt, sizeof(Site)))
          Site{layout->classifier};
    }
  }
  return function.fn_extra != &ignored_site ? static_cast<Site*>(function.fn_extra) : nullptr;
}

// Every writer needs EXECUTE on these functions, so anyone could call them with a made-up ctid.
// Only in a trigger's WHEN clause is the argument a system column of the inner or outer tuple.
// That proves that a row of the table is being written.
void require_trigger_column(const FmgrInfo& function, int argument, AttrNumber number) {
  const FuncExpr* call = NODE_AS(FuncExpr, function.fn_expr);
  const Var* column = call != nullptr && argument < list_length(call->args)
                          ? NODE_AS(Var, list_nth(call->args, argument))
                          : nullptr;
  if (column != nullptr && (column->varno == INNER_VAR || column->varno == OUTER_VAR) &&
      column->varattno == number) {
    return;
  }
  throw pg::Error{ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
                  "rows can only be counted by the triggers of late_arrival"}
      .hint("Use late_arrival.touch to mark dates as changed.");
}

// The row whose ctid is the argument.
//
// Passing NEW itself would flatten the row and fetch its TOASTed values.  Passing its columns would
// mean replacing the triggers, and so blocking writers, whenever a mart reads another column.  So
// the clause passes the ctid. slot_getsysattr(), in the server's tuptable.h, returns a ctid as a
// pointer into the row's slot, and subtracting the field's offset gives the slot.
TupleTableSlot* row_of(FunctionCallInfo fcinfo, int argument) {
  const bool is_first_row = fcinfo->flinfo->fn_extra == nullptr;
  if (is_first_row) [[unlikely]]
    require_trigger_column(*fcinfo->flinfo, argument, SelfItemPointerAttributeNumber);
  auto* row = reinterpret_cast<TupleTableSlot*>(PG_GETARG_POINTER(argument) -
                                                offsetof(TupleTableSlot, tts_tid));
  if (is_first_row && !IsA(row, TupleTableSlot)) [[unlikely]]
    throw pg::Error{ERRCODE_INTERNAL_ERROR, "ctid of a written row does not lead to its slot"};
  return row;
}

Datum note_change(FunctionCallInfo fcinfo, RowChange change) {
  const Oid table = (change.new_row != nullptr ? change.new_row : change.old_row)->tts_tableOid;
  // When an update moves a row to another partition, the server makes an extra call in which the
  // slot has no table.  It is ignored.
  Site* site = OidIsValid(table) ? site_for(*fcinfo->flinfo, table) : nullptr;
  if (site == nullptr) PG_RETURN_BOOL(false);
  site->record(change);
  PG_RETURN_BOOL(site->wants_trigger());
}

void count_off_trigger(TableId source) {
  if (--open_batch(source).queued_triggers <= 0 && !IsLogicalWorker()) close_batch(source);
}

// For triggers that version 0.1.0 made, whose WHEN clause passes no ctid.  Until they are replaced,
// an event is queued for every row, and capture_row() does the work.
Datum queue_row(const pg::Call& call) {
  FunctionCallInfo fcinfo = call.info();
  require_trigger_column(*fcinfo->flinfo, 0, TableOidAttributeNumber);
  const Oid table = PG_GETARG_OID(0);
  const std::shared_ptr<const Layout> layout = OidIsValid(table) ? layout_of(table) : nullptr;
  if (layout) ++open_batch(layout->classifier.source).queued_triggers;
  PG_RETURN_BOOL(layout != nullptr);
}

}  // namespace

SQL_FUNCTION(note_insert) { return note_change(call.info(), {nullptr, row_of(call.info(), 0)}); }

SQL_FUNCTION(note_update) {
  return note_change(call.info(), {row_of(call.info(), 0), row_of(call.info(), 1)});
}

SQL_FUNCTION(note_delete) { return note_change(call.info(), {row_of(call.info(), 0), nullptr}); }

SQL_FUNCTION(write_marks) {
  const TriggerData& trigger = pg::trigger_data(call, TRIGGER_EVENT_AFTER | TRIGGER_EVENT_ROW);
  if (const std::shared_ptr<const Layout> layout = layout_of(RelationGetRelid(trigger.tg_relation)))
    count_off_trigger(layout->classifier.source);
  return pg::kVoid;
}

SQL_FUNCTION(count_insert) { return queue_row(call); }
SQL_FUNCTION(count_update) { return queue_row(call); }
SQL_FUNCTION(count_delete) { return queue_row(call); }

SQL_FUNCTION(capture_row) {
  const TriggerData& trigger = pg::trigger_data(call, TRIGGER_EVENT_AFTER | TRIGGER_EVENT_ROW);
  const Oid table = RelationGetRelid(trigger.tg_relation);
  const std::shared_ptr<const Layout> layout = layout_of(table);
  Site* site = layout ? site_for(*call.info()->flinfo, table) : nullptr;
  if (site == nullptr) return pg::kVoid;
  if (TRIGGER_FIRED_BY_INSERT(trigger.tg_event)) {
    site->record({nullptr, trigger.tg_trigslot});
  } else {
    site->record({trigger.tg_trigslot,
                  TRIGGER_FIRED_BY_UPDATE(trigger.tg_event) ? trigger.tg_newslot : nullptr});
  }
  count_off_trigger(layout->classifier.source);
  return pg::kVoid;
}

}  // namespace late_arrival::capture
