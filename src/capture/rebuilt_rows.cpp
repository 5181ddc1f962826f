#include "capture/rebuilt_rows.hpp"

#include <algorithm>
#include <unordered_map>

#include "capture/layout.hpp"
#include "capture/tally.hpp"
#include "pg/sorter.hpp"
#include "pg/table_scan.hpp"

extern "C" {
#include "access/htup_details.h"
}

namespace late_arrival::capture {
namespace {

// Once more than this many rows differ, and more than half of all, a rebuild is cheaper.
constexpr std::int64_t kFewRows = 1000;
// Up to this many unmatched rows are kept without asking the caller for a limit.
constexpr std::int64_t kFewUnmatched = 50'000;

// Reads a table and its partitions.  Each row comes as its business date and then its copy.
class PackedRows {
 public:
  PackedRows(const catalog::Source& source, Oid table, const std::vector<pg::TableColumn>& columns)
      : source_{source}, columns_{columns}, unread_{pg::with_descendants(table)} {
    std::erase_if(unread_, pg::is_partitioned);
    std::ranges::reverse(unread_);
  }

  // Gives false after the last.
  bool next() {
    row_ = part_ ? part_->rows.next() : nullptr;
    for (; row_ == nullptr; row_ = part_.value().rows.next()) {
      if (unread_.empty()) return false;
      const pg::ContextSwitch lasting{memory_};
      part_.emplace(source_, unread_.back(), columns_);
      unread_.pop_back();
    }
    ++count_;
    return true;
  }

  // Whether the current rows of both readers have identical stored bytes.  Testing that is much
  // quicker than packing them.
  [[nodiscard]] bool is_stored_as(const PackedRows& other) const {
    if (row_ == nullptr || other.row_ == nullptr || !TTS_IS_BUFFERTUPLE(row_) ||
        !TTS_IS_BUFFERTUPLE(other.row_))
      return false;
    const HeapTupleData& one = *reinterpret_cast<HeapTupleTableSlot*>(row_)->tuple;
    const HeapTupleData& another = *reinterpret_cast<HeapTupleTableSlot*>(other.row_)->tuple;
    const auto has_all_columns = [](const HeapTupleData& tuple, const TupleTableSlot* row) {
      return HeapTupleHeaderGetNatts(tuple.t_data) == row->tts_tupleDescriptor->natts;
    };
    return one.t_len == another.t_len && HeapTupleHasNulls(&one) == HeapTupleHasNulls(&another) &&
           has_all_columns(one, row_) && has_all_columns(another, other.row_) &&
           part_.value().layout == other.part_.value().layout &&
           std::memcmp(one.t_data->t_bits, another.t_data->t_bits,
                       one.t_len - SizeofHeapTupleHeader) == 0;
  }

  // The current row, packed.  Empty after the last row.
  std::string_view packed() {
    if (row_ == nullptr) return {};
    Part& part = part_.value();
    slot_getsomeattrs(row_, part.last_read);
    const Day day = part.classifier.date_in(row_).value_or(kOpenStart);
    packed_.assign(sizeof day, 0);
    std::memcpy(packed_.data(), &day, sizeof day);
    part.format.pack(*row_, journal::CopyTag::added, packed_);
    return pg::view_of(packed_);
  }

  [[nodiscard]] std::int64_t count() const { return count_; }

 private:
  struct Part {
    Part(const catalog::Source& source, Oid oid, const std::vector<pg::TableColumn>& columns)
        : table{oid, NoLock}, classifier{source, table}, rows{table.get()} {
      for (const pg::TableColumn& column : columns) {
        const AttrNumber own = table.column(column.name).value().number;
        format.add(column.number, column.type, own - 1);
        last_read = std::max(last_read, own);
        layout.push_back(own);
      }
      for (int i = 0; i < table.get()->rd_att->natts; ++i) {
        const FormData_pg_attribute& column = *TupleDescAttr(table.get()->rd_att, i);
        layout.insert(layout.end(), {column.attlen, column.attalign});
      }
    }

    pg::OpenTable table;
    Classifier classifier;
    pg::TableScan rows;
    journal::CopyFormat format;
    AttrNumber last_read = 0;
    // Where the wanted columns are, and how each of the table's is stored.
    std::vector<int> layout;
  };

  const catalog::Source& source_;
  const std::vector<pg::TableColumn>& columns_;
  std::vector<Oid> unread_;
  MemoryContext memory_ = CurrentMemoryContext;
  std::optional<Part> part_;
  TupleTableSlot* row_ = nullptr;
  pg::Bytes packed_;
  std::int64_t count_ = 0;
};

// A signed bag of rows: -1 for each in the old table, and +1 for each in the new.  Equal rows
// cancel in a hash table if they are read soon after each other, as they are when both tables were
// built in the same order.  When that outgrows maintenance_work_mem, its rows go to a sort.
class Unmatched {
 public:
  void add(std::string_view row, std::int64_t sign) {
    if (row.empty()) return;
    const auto [known, is_new] = waiting_.try_emplace(std::string{row}, 0);
    const auto size = static_cast<std::int64_t>(row.size()) + kBytesPerEntry;
    if (is_new) bytes_ += size;
    known->second += sign;
    if (known->second == 0) {
      waiting_.erase(known);
      bytes_ -= size;
    }
    if (bytes_ / 1024 > maintenance_work_mem) sort_waiting();
  }

  [[nodiscard]] std::int64_t size() const { return sorted_ + std::ssize(waiting_); }

  // Gives each row whose signs do not add up to 0, with their sum, until `on_row` gives false.
  bool for_each_left(const std::function<bool(std::string_view, std::int64_t)>& on_row) {
    sort_waiting();
    for (const TupleTableSlot* row = rows_.next(); row != nullptr;) {
      const std::string bytes{pg::text_in(row->tts_values[0])};
      std::int64_t sum = 0;
      do {
        sum += DatumGetInt64(row->tts_values[1]);
      } while ((row = rows_.next()) != nullptr && rows_.repeats_key());
      if (sum != 0 && !on_row(bytes, sum)) return false;
    }
    return true;
  }

 private:
  static constexpr std::int64_t kBytesPerEntry = 80;

  void sort_waiting() {
    const pg::ScratchContext scratch;
    for (const auto& [row, sum] : waiting_) {
      const pg::ContextSwitch per_row = scratch.fresh();
      rows_.add(std::array{pg::bytea_of(row), pg::to_value(sum)});
    }
    sorted_ += std::ssize(waiting_);
    waiting_.clear();
    bytes_ = 0;
  }

  std::unordered_map<std::string, std::int64_t> waiting_;
  std::int64_t bytes_ = 0;
  pg::Sorter rows_{{{"row", BYTEAOID}, {"sum", INT8OID}}, {0}};
  std::int64_t sorted_ = 0;
};

// The requested columns and the business date.  Nothing unless the replaced table has each of them
// under the same name and number, with the same type.
std::optional<std::vector<pg::TableColumn>> shared_columns(const catalog::Source& source,
                                                           Oid replaced,
                                                           const std::set<AttrNumber>& numbers) {
  const pg::OpenTable before{replaced, NoLock};
  std::vector<pg::TableColumn> columns;
  for (const pg::TableColumn& column : pg::OpenTable{source.table, NoLock}.columns()) {
    if (!numbers.contains(column.number) && column.name != source.config.business_date) continue;
    const std::optional<pg::TableColumn> old = before.column(column.name);
    if (!old || old->number != column.number || old->type != column.type || old->is_virtual ||
        column.is_virtual)
      return std::nullopt;
    columns.push_back(column);
  }
  return columns;
}

bool mark_unmatched(const catalog::Source& source, const std::vector<pg::TableColumn>& columns,
                    Unmatched& unmatched, std::int64_t max_rows) {
  journal::CopyFormat format;
  for (const pg::TableColumn& column : columns) format.add(column.number, column.type, 0);
  Tally tally{source.id};
  tally.copy_columns(&format.columns());

  const bool is_whole = unmatched.for_each_left([&](std::string_view row, std::int64_t sum) {
    Cell cell{kOpenEnd, Day{}, ChangeKind::dimension};
    const std::string_view day = pg::take(row, sizeof cell.date);
    if (source.config.is_tracked()) {
      std::memcpy(&cell.date, day.data(), day.size());
      cell.kind = ChangeKind::rebuilt;
    }
    for (std::int64_t i = 0; i < std::abs(sum); ++i) {
      if (--max_rows < 0 || !tally.is_copying()) return false;
      CellRows& rows = tally.rows_of(cell);
      ++rows.count;
      journal::CopyFormat::repack(
          row, sum > 0 ? journal::CopyTag::added : journal::CopyTag::removed, rows.copies);
      tally.note_copied(cell, rows, row.size());
    }
    return true;
  });
  if (is_whole) tally.write();
  return is_whole;
}

}  // namespace

bool mark_rebuilt_rows(const catalog::Source& source, Oid replaced,
                       const std::set<AttrNumber>& columns,
                       const std::function<std::int64_t()>& max_unmatched) {
  const auto shared = shared_columns(source, replaced, columns);
  if (IsolationUsesXactSnapshot() || !shared) return false;

  PackedRows before{source, replaced, *shared};
  PackedRows after{source, source.table, *shared};
  Unmatched unmatched;
  std::optional<std::int64_t> limit;
  const pg::ScratchContext scratch;
  for (;;) {
    const bool has_old = before.next();
    if (!after.next() && !has_old) break;
    if (before.is_stored_as(after)) continue;
    const pg::ContextSwitch per_row = scratch.fresh();
    const std::string_view old_row = before.packed();
    const std::string_view new_row = after.packed();
    if (old_row == new_row) continue;
    unmatched.add(old_row, -1);
    unmatched.add(new_row, 1);
    if (unmatched.size() > kFewUnmatched && !limit) limit = max_unmatched();
    if (limit && unmatched.size() > *limit) return false;
  }
  return mark_unmatched(source, *shared, unmatched, std::max(kFewRows, after.count() / 2));
}

}  // namespace late_arrival::capture
