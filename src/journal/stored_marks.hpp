// The two tables that hold marks.  "journal" has those that carry nothing.  Its child "change_log"
// has those with copies of rows, and those that tidying made by condensing others.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "catalog/consumers.hpp"
#include "journal/mark.hpp"
#include "pg/session.hpp"
#include "pg/table_writer.hpp"

namespace late_arrival::journal {

// What a condensed mark says besides.  A consumer may be running while marks are condensed, and
// then acknowledges some or all of the originals.  This lets it tell.
struct Condensed {
  // The consumers that were owed the originals, and the time of each one's last run by then.
  std::vector<TableId> readers;
  std::vector<std::optional<pg::Instant>> readers_ran_at;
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
  std::optional<Condensed> condensed;
  // The bytea that holds the copies, which may be out of line, and its size.
  pg::Value changes;
  std::size_t size;
  // Whether this transaction wrote it.
  bool is_own;
  bool is_in_change_log;
  ItemPointerData address;

  [[nodiscard]] Debt debt_of(const catalog::consumers::Position& consumer) const;
};

// Each call has memory that lasts until the next.
void for_each_mark(TableId source, const pg::HeldSnapshot& snapshot,
                   const std::function<void(StoredMark&)>& on_mark);

// Hands over the changes that a mark carries, a part at a time.
void read_copies(const Mark& mark, const pg::HeldSnapshot& snapshot,
                 const std::function<void(std::string_view)>& on_part);

class Writer {
 public:
  // The changes go with a mark that has copied columns.
  void append(const Mark& mark, std::string_view changes = {});
  // A copy of the mark for each range of the dates.  The first one counts the rows.
  void append(Mark mark, const DateSet& dates);

  // These two are for tidying.
  void append_condensed(const Mark& mark, const Condensed& condensed, std::string_view changes);
  void remove(const StoredMark& stored);

 private:
  void write(const Mark& mark, const Condensed* condensed, std::string_view changes);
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
