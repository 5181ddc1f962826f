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

// Two kinds of mark have copies that a consumer may have had already, if it was running while they
// were written.  This lets it tell.
//
// - A condensed mark is for these consumers alone.  The run acknowledges some or all of the marks
//   that it was made from.
// - The mark of an attached partition is for everyone.  The run may read the partition's rows.
struct Readers {
  // The consumers in order of id, and the time of each one's last run by then.
  std::vector<TableId> ids;
  std::vector<std::optional<pg::Instant>> ran_at;
  // Empty for an attached partition.
  std::vector<MarkId> originals;
};

enum class Debt : std::uint8_t {
  // The mark is for others.
  none,
  settled,
  owed,
  // The consumer may have had some of the mark's changes already, so the copies are of no use.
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

// Each call has memory that lasts until the next.
void for_each_mark(TableId source, const pg::HeldSnapshot& snapshot,
                   const std::function<void(StoredMark&)>& on_mark);

// Reads the changes that marks carry.
class CopyLog {
 public:
  explicit CopyLog(const pg::HeldSnapshot& snapshot);
  ~CopyLog() noexcept(false);

  // Hands them over a part at a time.
  void read(const Mark& mark, const std::function<void(std::string_view)>& on_part) const;
  // Of the part that is being handed over.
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
  // The changes go with a mark that has copied columns.
  void append(const Mark& mark, std::string_view changes = {}, const Readers* readers = nullptr);
  // A copy of the mark for each range of the dates.  The first one counts the rows.
  void append(Mark mark, const DateSet& dates);

  // These two are for tidying.
  void append_condensed(Mark mark, const Readers& readers, std::string_view changes);
  void remove(const StoredMark& stored);

 private:
  void write(const Mark& mark, const Readers* readers, std::string_view changes);
  pg::TableWriter& table(bool is_change_log);

  // The tables are opened when first needed, perhaps in memory that lasts for one row.
  MemoryContext memory_ = CurrentMemoryContext;
  std::optional<pg::TableWriter> journal_;
  std::optional<pg::TableWriter> change_log_;
};

// A new id for a mark, a list of members or a batch of late rows.  Every so many ids, it asks for
// tidying.
MarkId next_id();
// Brings tidying nearer, as if that many marks had been written.
void hasten_tidying(std::size_t marks);
// The same for copies that marks were given, so that tidying is due every 32 MB.  Call it after the
// last of those marks, since ids that follow each other are the cheapest to acknowledge.
void count_copies(std::size_t bytes);

}  // namespace late_arrival::journal
