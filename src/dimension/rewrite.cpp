#include "dimension/rewrite.hpp"

#include <algorithm>
#include <deque>

#include "capture/layout.hpp"
#include "capture/tally.hpp"
#include "catalog/store.hpp"
#include "dimension/moves.hpp"
#include "dimension/rewrite_rules.hpp"
#include "pg/table_rewrite.hpp"

namespace late_arrival::dimension {
namespace {

// Updating a row costs about as much as rewriting five.  Creating a table's new files costs as much
// as updating a few hundred rows.
constexpr std::int64_t kRewritesPerUpdate = 5;
constexpr std::int64_t kUpdatesPerTable = 500;

bool is_rewrite_cheaper(const Moves& moves) {
  return moves.rows().size() >= std::max(moves.facts_read() / kRewritesPerUpdate,
                                         std::ssize(moves.tables()) * kUpdatesPerTable);
}

// Merges the moves into the table's rows as they are rewritten; both come in ctid order.  The
// journal gets the marks that an UPDATE would leave, but without copies of the rows.
class FactRewriter {
 public:
  FactRewriter(const catalog::Source& source, std::span<const BoundLink> links, const Moves& moves)
      : source_{source}, links_{links}, moves_{moves.rows().store(), moves.rows().columns()} {
    for (const BoundLink& link : links) tallies_.emplace_back(source.id).via = link.table().id;
    advance();
  }

  void rewrite(Oid table) {
    std::vector<Column> keys;
    for (const BoundLink& link : links_)
      keys.push_back(pg::OpenTable{table, NoLock}.match_column(link.surrogate().value().name));
    capture::Classifier classifier{source_, pg::OpenTable{table, NoLock}};
    pg::rewrite_table(table, [&](TupleTableSlot& row) {
      if (!reach(row)) return false;
      const auto cell = capture::Cell::of(classifier.date_in(&row), Day{}, ChangeKind::dimension);
      for (int i = 0; i < std::ssize(keys); ++i) {
        const pg::Value key = pg::value_of(*move_, Moves::kFirstKey + i);
        if (keys.size() > 1 && pg::is_identical(key, pg::value_in(&row, keys[i]))) continue;
        row.tts_values[keys[i].number - 1] = key.datum;
        row.tts_isnull[keys[i].number - 1] = key.is_null;
        ++tallies_[i].rows_of(cell).count;
      }
      ++moved_;
      return true;
    });
    while (is_in(table)) advance();
    for (capture::Tally& tally : tallies_) tally.write();
  }

  [[nodiscard]] std::int64_t moved() const { return moved_; }

 private:
  void advance() {
    const pg::ContextSwitch lasting{memory_};
    move_ = moves_.next();
    if (move_ != nullptr) slot_getallattrs(move_);
  }

  [[nodiscard]] bool is_in(Oid table) const {
    return move_ != nullptr && DatumGetObjectId(move_->tts_values[Moves::kTable]) == table;
  }

  // Skips the moves that come before the row, and returns whether the current move is for this row.
  bool reach(TupleTableSlot& row) {
    for (; is_in(row.tts_tableOid); advance()) {
      auto* address = reinterpret_cast<ItemPointer>(move_->tts_values[Moves::kAddress]);
      if (const int order = ItemPointerCompare(address, &row.tts_tid); order >= 0)
        return order == 0;
    }
    return false;
  }

  const catalog::Source& source_;
  std::span<const BoundLink> links_;
  pg::StoredRows moves_;
  MemoryContext memory_ = CurrentMemoryContext;
  TupleTableSlot* move_ = nullptr;
  std::deque<capture::Tally> tallies_;
  std::int64_t moved_ = 0;
};

// Autovacuum does not count a rewrite as a change, so without ANALYZE the planner's statistics
// would go on saying that the keys are NULL.
void renew_statistics(const catalog::Source& source, std::span<const BoundLink> links,
                      std::vector<Oid> tables) {
  std::vector<std::string> keys;
  for (const BoundLink& link : links) keys.push_back(link.surrogate().value().name);
  tables.push_back(source.table);
  if (catalog::store::run("SELECT FROM pg_statistic WHERE starelid = ANY ($1) LIMIT 1", tables)
          .empty())
    return;
  pg::execute(
      fmt::format("ANALYZE {} ({})", pg::name_of(source.table).sql(), pg::quoted_list(keys)));
}

}  // namespace

bool resolve_by_rewrite(const catalog::Source& source, std::span<const BoundLink> links,
                        const pg::PrivateErrors& errors) {
  if (!allows_rewrite(source, links)) return false;
  const Moves moves{source, links};
  if (moves.rows().size() == 0) return true;
  if (!is_rewrite_cheaper(moves) || !lock_for_rewrite(source, moves.tables())) return false;

  FactRewriter rewriter{source, links, moves};
  errors.guard([&] {
    for (const Oid table : moves.tables()) rewriter.rewrite(table);
    renew_statistics(source, links, moves.tables());
  });
  pg::report_shortcut("rewrote the facts");
  // Some moves may have found no row: inserting a placeholder can fire a user's trigger on the
  // dimension, which may have updated facts and so changed their ctids.
  return rewriter.moved() == moves.rows().size();
}

}  // namespace late_arrival::dimension
