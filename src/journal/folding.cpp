#include "journal/folding.hpp"

#include <algorithm>
#include <map>

#include "catalog/locks.hpp"
#include "catalog/settings.hpp"
#include "catalog/store.hpp"
#include "journal/copies.hpp"
#include "journal/last_writes.hpp"
#include "journal/stored_marks.hpp"

namespace late_arrival::journal {
namespace {

// How many marks writers may leave unacknowledged before they are condensed.  Every run of every
// consumer has to read past them.
constexpr std::int64_t kMaxOwedMarks = 400;
// Marks that a run is about to acknowledge are spared from condensing, but the other consumers must
// read past those too.  So only this many are spared.  The limit is lower if the run has finished
// and its transaction is merely still open.
constexpr std::int64_t kMaxSparedForRun = 20'000;
constexpr std::int64_t kMaxSparedForTransaction = 1000;
constexpr std::size_t kMaxBytesInMemory = std::size_t{4} * 1024 * 1024;

// Condensing rewrites a mark's copies.  So a writer's full mark is left alone, and a condensed one
// is not rewritten over and over as it grows.
bool is_small(const StoredMark& stored) {
  return stored.size < (stored.is_condensed() ? 4000 : kBytesPerMark);
}

// Collects marks that have the same likeness and are owed to the same consumers, and writes each
// such set as one mark.
class Condenser {
 public:
  explicit Condenser(Writer& journal) : journal_{journal} {}

  void add(StoredMark& stored, Readers owed, bool keeps_copies) {
    Mark& mark = stored.mark;
    mark.arrival.reset();
    mark.copies.clear();
    if (!keeps_copies) mark.copied_columns.reset();

    Key key{mark.likeness(), owed.ids, owed.ran_at};
    const auto [at, is_new] = sets_.try_emplace(std::move(key), Set{mark, std::move(owed), {}});
    Set& set = at->second;
    if (!is_new) set.mark.absorb(mark);
    set.readers.originals.push_back(stored.id);
    bytes_ += sizeof(MarkId);
    if (keeps_copies && stored.size > 0) {
      set.changes += pg::text_in(stored.changes.datum);
      bytes_ += stored.size;
    }
    if (bytes_ >= kMaxBytesInMemory) write();
  }

  void write() {
    for (const auto& [key, set] : sets_)
      journal_.append_condensed(set.mark, set.readers, set.changes);
    sets_.clear();
    bytes_ = 0;
  }

 private:
  using Key = std::tuple<decltype(Mark{}.likeness()), std::vector<TableId>,
                         std::vector<std::optional<pg::Instant>>>;
  struct Set {
    Mark mark;
    Readers readers;
    std::string changes;
  };

  Writer& journal_;
  std::map<Key, Set> sets_;
  std::size_t bytes_ = 0;
};

class Folding {
 public:
  Folding(TableId source, const pg::HeldSnapshot& snapshot)
      : source_{source},
        snapshot_{snapshot},
        consumers_{catalog::consumers::positions_on(source, snapshot)} {
    using catalog::locks::Purpose;
    for (const catalog::consumers::Position& consumer : consumers_) {
      if (consumer.id == source || !catalog::locks::is_taken(Purpose::mart, consumer.id)) continue;
      const bool is_at_work = catalog::locks::is_taken(Purpose::run, consumer.id);
      running_.push_back({&consumer, is_at_work ? kMaxSparedForRun : kMaxSparedForTransaction});
    }
  }

  // Deletes the marks that no consumer is owed, and counts the others for condense().
  void remove_settled() {
    for_each_foldable([&](StoredMark& stored) {
      if (std::ranges::none_of(consumers_, [&](const auto& it) { return is_owed(stored, it); }))
        return remove(stored);
      if (stored.size > 0) copies_.emplace_back(stored.id, size_on_disk(stored));
      if (stored.mark.consumer || !is_small(stored)) return;
      if (is_worth_condensing(stored)) ++small_marks_;
      for (Running& run : running_) run.spared += is_owed(stored, *run.consumer) ? 1 : 0;
    });
    std::erase_if(running_, [&](const Running& run) {
      if (run.spared > run.limit) small_marks_ += run.spared;
      return run.spared > run.limit;
    });
  }

  void condense() {
    const MarkId oldest_kept = oldest_copy_to_keep();
    if (small_marks_ <= kMaxOwedMarks && oldest_kept == MarkId{}) return;

    Condenser condenser{journal_};
    for_each_foldable([&](StoredMark& stored) {
      const bool keeps_copies = stored.size == 0 || stored.id >= oldest_kept;
      if (keeps_copies && !is_worth_condensing(stored)) return;
      Readers owed = readers_owed(stored);
      if (owed.ids.empty()) return;
      remove(stored);
      condenser.add(stored, std::move(owed), keeps_copies);
    });
    condenser.write();
  }

  // Adds the deleted marks to the statistics.
  void finish() const {
    if (!has_removed_) return;
    if (last_write_ && !catalog::store::awaits_update()) note_write(source_, *last_write_);
    const pg::NamedRows counted{"counted",
                                {{"business_date", DATEOID},
                                 {"arrival_date", DATEOID},
                                 {"class", TEXTOID},
                                 {"n", INT8OID}}};
    for (const auto& [cell, rows] : arrivals_) {
      const auto& [date, arrival, kind] = cell;
      counted.add(date, arrival, name_of(kind), rows);
    }
    catalog::store::run_over(counted, R"(
        WITH noted AS (
          INSERT INTO tidied AS t (source_id, rounds) VALUES ($1, 1)
          ON CONFLICT (source_id) DO UPDATE SET rounds = t.rounds + 1
        )
        INSERT INTO arrival AS a (source_id, business_date, arrival_date, class, row_count)
        SELECT $1, * FROM counted
        ON CONFLICT (source_id, business_date, arrival_date, class)
        DO UPDATE SET row_count = a.row_count + excluded.row_count)",
                             source_);
  }

 private:
  // A consumer whose lock another transaction holds, and which is therefore probably running.
  struct Running {
    const catalog::consumers::Position* consumer;
    std::int64_t limit;
    std::int64_t spared = 0;
  };

  // Skips this transaction's own marks.  A consumer that subscribes before we commit cannot see our
  // writes, and will need their marks.
  void for_each_foldable(const std::function<void(StoredMark&)>& on_mark) const {
    for_each_mark(source_, snapshot_, [&](StoredMark& stored) {
      if (!stored.is_own) on_mark(stored);
    });
  }

  static bool is_owed(const StoredMark& stored, const catalog::consumers::Position& consumer) {
    return stored.debt_of(consumer) >= Debt::owed;
  }

  // A run in progress is about to acknowledge some of the marks that its mart is owed.  If those
  // were merged with later marks, the next run could not tell which copies had been applied, and
  // would have to rebuild their dates.
  [[nodiscard]] bool is_worth_condensing(const StoredMark& stored) const {
    return is_small(stored) && std::ranges::none_of(running_, [&](const Running& run) {
             return is_owed(stored, *run.consumer);
           });
  }

  static std::int64_t size_on_disk(const StoredMark& stored) {
    const std::size_t originals = stored.readers ? stored.readers->originals.size() : 0;
    return static_cast<std::int64_t>(stored.size + originals * sizeof(MarkId));
  }

  [[nodiscard]] Readers readers_owed(const StoredMark& stored) const {
    Readers owed;
    for (const catalog::consumers::Position& consumer : consumers_) {
      const Debt debt = stored.debt_of(consumer);
      if (debt < Debt::owed) continue;
      owed.ids.push_back(consumer.id);
      owed.ran_at.push_back(debt == Debt::owed ? consumer.last_run_at : std::nullopt);
    }
    return owed;
  }

  // Copies in marks with lower ids than this are dropped, to stay within
  // late_arrival.max_copy_size.  The oldest go first, since only a consumer that is far behind
  // needs them. 0 if all fit.
  MarkId oldest_copy_to_keep() {
    std::ranges::sort(copies_, std::greater<>{});
    std::int64_t room = catalog::settings::max_copy_bytes();
    for (const auto& [id, size] : copies_) {
      room -= size;
      if (room < 0) return MarkId{static_cast<std::int64_t>(id) + 1};
    }
    return MarkId{};
  }

  void remove(const StoredMark& stored) {
    const Mark& mark = stored.mark;
    journal_.remove(stored);
    has_removed_ = true;
    if (mark.rows > 0) last_write_ = std::max(last_write_, std::optional{mark.last_written_at});
    if (!mark.arrival) return;
    const BusinessDate date = mark.days ? BusinessDate{mark.days->first} : std::nullopt;
    arrivals_[{date, *mark.arrival, mark.kind}] += mark.rows;
  }

  TableId source_;
  const pg::HeldSnapshot& snapshot_;
  std::vector<catalog::consumers::Position> consumers_;
  std::vector<Running> running_;
  Writer journal_;

  // Of the marks that are still owed.
  std::int64_t small_marks_ = 0;
  std::vector<std::pair<MarkId, std::int64_t>> copies_;

  // Of those that were deleted.
  bool has_removed_ = false;
  std::optional<pg::Instant> last_write_;
  std::map<std::tuple<BusinessDate, Day, ChangeKind>, std::int64_t> arrivals_;
};

}  // namespace

void fold_marks(TableId source, const pg::HeldSnapshot& snapshot) {
  Folding folding{source, snapshot};
  folding.remove_settled();
  if (!catalog::store::awaits_update()) folding.condense();
  folding.finish();
}

bool has_lost_marks_since(TableId source, const pg::HeldSnapshot& snapshot) {
  constexpr catalog::store::Literal kRounds =
      "SELECT coalesce(max(rounds), 0) FROM tidied WHERE source_id = $1";
  return catalog::store::run_at(snapshot, kRounds, source).scalar<std::int64_t>() !=
         catalog::store::run(kRounds, source).scalar<std::int64_t>();
}

}  // namespace late_arrival::journal
