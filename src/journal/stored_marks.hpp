// The two tables that hold marks.  "journal" has those that carry nothing.  Its child "change_log"
// has those with copies of rows or an origin, and those that tidying made by condensing others.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "catalog/consumers.hpp"
#include "journal/mark.hpp"
#include "pg/memory.hpp"
#include "pg/session.hpp"
#include "pg/table_writer.hpp"

namespace late_arrival::journal {

// Lets a consumer tell whether it may already have applied some of a mark's copies.  That can
// happen with two kinds of mark, if the consumer was running while the mark was written:
//
// - A condensed mark.  The run may have acknowledged some or all of the marks that it replaces.
//   Such a mark is addressed only to the consumers in `ids`.
// - The mark of an attached partition, which is addressed to everyone.  The run may have read the
//   partition's rows from the table.
//
// If the consumer's last run is still the one in `ran_at`, it has not run since, and the copies are
// safe to use.
struct Readers {
  // The consumers in order of id, and the time of each one's last run when the mark was written.
  std::vector<TableId> ids;
  std::vector<std::optional<pg::Instant>> ran_at;
  // The ids of the marks that were condensed.  Empty for an attached partition.
  std::vector<MarkId> originals;
};

// What a consumer still has to do about a mark.
enum class Debt : std::uint8_t {
  // The mark is for others.
  none,
  // The consumer has acknowledged it, or all the marks that it was condensed from.
  settled,
  // It is pending.
  owed,
  // It is pending, but the consumer may have applied some of its changes already.  So the consumer
  // must ignore the copies and rebuild the dates.
  owed_in_part
};

struct StoredMark {
  MarkId id;
  Mark mark;
  std::optional<Readers> readers;
  // The bytea that holds the copies, which may be out of line, and its size.
  pg::Value changes;
  std::size_t size;
  // Whether this transaction wrote it.
  bool is_own;
  bool is_in_change_log;
  ItemPointerData address;

  [[nodiscard]] bool is_condensed() const { return readers && !readers->originals.empty(); }
  [[nodiscard]] Debt debt_of(const catalog::consumers::Position& consumer) const;
};

// `on_mark` runs in a memory context that is reset before its next call.
void for_each_mark(TableId source, const pg::HeldSnapshot& snapshot,
                   const std::function<void(StoredMark&)>& on_mark);

// Reads the changes that marks carry.
class CopyLog {
 public:
  explicit CopyLog(const pg::HeldSnapshot& snapshot);
  ~CopyLog() noexcept(false);

  // Calls `on_part` with the copies of each stored row that was merged into the mark.
  void read(const Mark& mark, const std::function<void(std::string_view)>& on_part) const;
  // When the part that `on_part` is being called with was written.
  [[nodiscard]] pg::Instant written_at() const;

 private:
  const pg::HeldSnapshot& snapshot_;
  pg::OpenTable table_;
  std::vector<int> positions_;
  TupleTableSlot* row_;
  pg::ScratchContext scratch_;
  pg::Cleanup cleanup_;
};

class Writer {
 public:
  // `changes` are the packed copies, for a mark that has `copied_columns`.
  void append(const Mark& mark, std::string_view changes = {}, const Readers* readers = nullptr);
  // Appends one mark for each range of the dates.  Only the first has the count of rows.
  void append(Mark mark, const DateSet& dates);

  // These two are for tidying.
  void append_condensed(Mark mark, const Readers& readers, std::string_view changes);
  void remove(const StoredMark& stored);

 private:
  void write(const Mark& mark, const Readers* readers, std::string_view changes);
  pg::TableWriter& table(bool is_change_log);

  // The tables are opened on first use, when the current memory context may be a per-row one.  So
  // they are opened in this one.
  MemoryContext memory_ = CurrentMemoryContext;
  std::optional<pg::TableWriter> journal_;
  std::optional<pg::TableWriter> change_log_;
};

// A new id for a mark, a list of members or a batch of late rows.  Tidying is requested whenever
// the id reaches a multiple of kIdsBetweenTidying.
MarkId next_id();
// Uses up that many ids, so that tidying is requested as soon as if that many marks were written.
void hasten_tidying(std::size_t marks);
// Uses up ids in proportion to the bytes of copies written, so that tidying is due every 32 MB.
// Call it after the last of the marks: consecutive ids are acknowledged as one range.
void count_copies(std::size_t bytes);

}  // namespace late_arrival::journal
