#include "journal/stored_marks.hpp"

#include <algorithm>

#include "catalog/store.hpp"
#include "journal/tidy.hpp"
#include "pg/index_scan.hpp"
#include "pg/memory.hpp"
#include "pg/row_format.hpp"
#include "shmem/touched_set.hpp"

extern "C" {
#include "access/detoast.h"
#include "access/tableam.h"
#include "commands/sequence.h"
}

namespace late_arrival::journal {
namespace {

constexpr std::int64_t kIdsBetweenTidying = 8192;
constexpr std::size_t kCopiedBytesPerId = 4096;

// clang-format off
enum MarkColumn {
  kId, kSource, kConsumer, kFirstDay, kLastDay, kRowCount, kFirstWrittenAt, kLastWrittenAt,
  kArrival, kKind, kWrittenBy, kVia, kMemberList,
  // The change log alone has the rest.
  kColumns, kChanges, kReaders, kReadersRanAt, kOriginals, kOrigin
};
constexpr std::array<const char*, 19> kMarkColumns{
    "mark_id", "source_id", "consumer_id", "first_day", "last_day", "row_count", "first_written_at",
    "last_written_at", "arrival_date", "kind", "written_by", "via_id", "batch_id",
    "columns", "changes", "readers", "readers_ran_at", "originals", "origin_id"};
// clang-format on

std::span<const char* const> mark_columns(bool is_change_log) {
  return std::span{kMarkColumns}.first(is_change_log ? kMarkColumns.size() : std::size_t{kColumns});
}

Mark mark_in(const pg::IndexScan& row) {
  Mark mark;
  mark.source = row.get<TableId>(kSource);
  mark.consumer = row.get<std::optional<TableId>>(kConsumer);
  mark.kind =
      change_kind_named(pg::text_in(row.get<pg::Value>(kKind).datum)).value_or(ChangeKind::touch);
  if (const auto first = row.get<std::optional<Day>>(kFirstDay))
    mark.days = DayRange{*first, row.get<Day>(kLastDay)};
  mark.arrival = row.get<std::optional<Day>>(kArrival);
  mark.rows = row.get<std::int64_t>(kRowCount);
  mark.first_written_at = row.get<pg::Instant>(kFirstWrittenAt);
  mark.last_written_at = row.get<pg::Instant>(kLastWrittenAt);
  mark.written_by = row.get<std::string>(kWrittenBy);
  mark.via = row.get<std::optional<TableId>>(kVia);
  // In marks of other kinds, version 0.1.0 used that column for the id of their late rows.
  const auto members = row.get<std::optional<MarkId>>(kMemberList);
  if (members && mark.kind == ChangeKind::dimension) mark.member_lists = {*members};
  return mark;
}

void add_what_the_log_has(const pg::IndexScan& row, StoredMark& stored) {
  stored.mark.copied_columns = row.get<std::optional<std::string>>(kColumns);
  stored.mark.origin = row.get<std::optional<TableId>>(kOrigin);
  stored.changes = row.get<pg::Value>(kChanges);
  if (!stored.changes.is_null) {
    stored.size = toast_raw_datum_size(stored.changes.datum) - VARHDRSZ;
    stored.mark.copies = {stored.address};
  }
  if (row.get<pg::Value>(kReaders).is_null) return;
  stored.readers = {row.get<std::vector<TableId>>(kReaders),
                    row.get<std::vector<std::optional<pg::Instant>>>(kReadersRanAt),
                    row.get<std::vector<MarkId>>(kOriginals)};
}

void scan_marks(const char* name, const char* index, bool is_change_log, TableId source,
                const pg::HeldSnapshot& snapshot, const std::function<void(StoredMark&)>& on_mark) {
  pg::IndexScan row = catalog::store::scan(name, index, mark_columns(is_change_log), snapshot);
  const pg::ScratchContext scratch;
  for (row.start({{kSource, BTEqualStrategyNumber, pg::to_value(source)}}); row.next();) {
    const pg::ContextSwitch per_mark = scratch.fresh();
    const bool is_own =
        TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row.tuple().t_data));
    StoredMark stored{row.get<MarkId>(kId), mark_in(row),      {}, {}, 0, is_own,
                      is_change_log,        row.tuple().t_self};
    if (is_change_log) add_what_the_log_has(row, stored);
    on_mark(stored);
  }
}

}  // namespace

Debt StoredMark::debt_of(const catalog::consumers::Position& consumer) const {
  const bool is_listed = readers && std::ranges::binary_search(readers->ids, consumer.id);
  const bool is_addressed =
      mark.consumer ? mark.consumer == consumer.id : mark.source != consumer.id;
  if (is_condensed() ? !is_listed : !is_addressed) return Debt::none;
  if (consumer.has_acknowledged(id)) return Debt::settled;
  if (!readers) return Debt::owed;
  if (!is_listed) return Debt::owed_in_part;

  const auto& ran_at = readers->ran_at.at(std::ranges::lower_bound(readers->ids, consumer.id) -
                                          readers->ids.begin());
  if (ran_at && ran_at == consumer.last_run_at) return Debt::owed;
  const auto has_had = [&](MarkId original) { return consumer.has_acknowledged(original); };
  const bool had_all = is_condensed() && std::ranges::all_of(readers->originals, has_had);
  return had_all ? Debt::settled : Debt::owed_in_part;
}

void for_each_mark(TableId source, const pg::HeldSnapshot& snapshot,
                   const std::function<void(StoredMark&)>& on_mark) {
  scan_marks("journal", "journal_source_id_idx", false, source, snapshot, on_mark);
  if (!catalog::store::awaits_update())
    scan_marks("change_log", "change_log_source_id_idx", true, source, snapshot, on_mark);
}

CopyLog::CopyLog(const pg::HeldSnapshot& snapshot)
    : snapshot_{snapshot},
      table_{catalog::store::relation("change_log"), AccessShareLock},
      positions_{pg::positions_of(table_, kMarkColumns)},
      row_{pg::call(table_slot_create, table_.get(), nullptr)} {}

CopyLog::~CopyLog() noexcept(false) { cleanup_(ExecDropSingleTupleTableSlot, row_); }

void CopyLog::read(const Mark& mark, const std::function<void(std::string_view)>& on_part) const {
  for (ItemPointerData address : mark.copies) {
    const pg::ContextSwitch per_part = scratch_.fresh();
    on_part(pg::text_in(pg::call([&] {
      CHECK_FOR_INTERRUPTS();
      if (!table_tuple_fetch_row_version(table_.get(), &address, snapshot_.get(), row_))
        elog(ERROR, "a mark has gone from the change log");
      bool is_null = false;
      return slot_getattr(row_, positions_[kChanges] + 1, &is_null);
    })));
  }
}

pg::Instant CopyLog::written_at() const {
  bool is_null = false;
  return pg::Instant{
      DatumGetTimestampTz(slot_getattr(row_, positions_[kLastWrittenAt] + 1, &is_null))};
}

pg::TableWriter& Writer::table(bool is_change_log) {
  std::optional<pg::TableWriter>& writer = is_change_log ? change_log_ : journal_;
  if (!writer) {
    const pg::ContextSwitch lasting{memory_};
    writer.emplace(catalog::store::relation(is_change_log ? "change_log" : "journal"),
                   mark_columns(is_change_log));
  }
  return *writer;
}

void Writer::write(const Mark& mark, const Readers* readers, std::string_view changes) {
  using pg::to_value;
  const BusinessDate first = mark.days ? BusinessDate{mark.days->first} : std::nullopt;
  const BusinessDate last = mark.days ? BusinessDate{mark.days->last} : std::nullopt;
  const std::array<pg::Value, kMarkColumns.size()> row{
      to_value(next_id()),
      to_value(mark.source),
      to_value(mark.consumer),
      to_value(first),
      to_value(last),
      to_value(mark.rows),
      to_value(mark.first_written_at),
      to_value(mark.last_written_at),
      to_value(mark.arrival),
      to_value(name_of(mark.kind)),
      to_value(mark.written_by),
      to_value(mark.via),
      pg::Value{INT8OID},
      to_value(mark.copied_columns),
      changes.empty() ? pg::Value{BYTEAOID} : pg::bytea_of(changes),
      readers != nullptr ? to_value(readers->ids) : pg::Value{INT4ARRAYOID},
      readers != nullptr ? to_value(readers->ran_at) : pg::Value{TIMESTAMPTZARRAYOID},
      readers != nullptr ? to_value(readers->originals) : pg::Value{INT8ARRAYOID},
      to_value(mark.origin)};
  const bool is_for_log = mark.copied_columns || mark.origin || readers != nullptr;
  table(is_for_log).add_row(std::span{row}.first(mark_columns(is_for_log).size()));
}

void Writer::append(const Mark& mark, std::string_view changes, const Readers* readers) {
  write(mark, readers, changes);
  if (mark.consumer == kNobody) return;
  const bool is_one_day = mark.days && mark.days->first == mark.days->last;
  shmem::note_touched(mark.source, is_one_day ? BusinessDate{mark.days->first} : std::nullopt,
                      mark.rows);
}

void Writer::append(Mark mark, const DateSet& dates) {
  for (const DayRange range : dates.ranges()) {
    mark.days = range;
    append(mark);
    mark.rows = 0;
  }
  mark.days.reset();
  if (dates.has_undated() && !dates.has_all_days()) append(mark);
}

void Writer::append_condensed(Mark mark, const Readers& readers, std::string_view changes) {
  mark.consumer = kNobody;
  write(mark, &readers, changes);
}

void Writer::remove(const StoredMark& stored) {
  table(stored.is_in_change_log).remove(stored.address);
}

MarkId next_id() {
  const std::int64_t id =
      pg::call(nextval_internal, catalog::store::relation("mark_id_seq"), false);
  if (id % kIdsBetweenTidying == 0) request_tidying();
  return MarkId{id};
}

void count_copies(std::size_t bytes) { hasten_tidying(bytes / kCopiedBytesPerId); }

void hasten_tidying(std::size_t marks) {
  for (; marks > 0; --marks) next_id();
}

}  // namespace late_arrival::journal
