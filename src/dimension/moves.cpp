#include "dimension/moves.hpp"

#include <algorithm>

#include "pg/operators.hpp"

namespace late_arrival::dimension {
namespace {

// A scanned row begins with tableoid and ctid, as a move does.  The business date comes next.
constexpr std::size_t kBusinessDate = Moves::kFirstKey;
// From the first fact whose member is not cached, this many facts are buffered, and their members
// are looked up with one query.
constexpr std::int64_t kFactsInBatch = 50'000;

std::vector<pg::Column> columns_of_moves(std::span<const BoundLink> links) {
  std::vector<pg::Column> columns{{"in_table", OIDOID}, {"at_tuple", TIDOID}};
  for (const BoundLink& link : links) {
    columns.push_back({fmt::format("key_{}", columns.size() - Moves::kFirstKey),
                       link.surrogate() ? link.surrogate()->type : TEXTOID});
  }
  return columns;
}

// Fills the caller's vector, to avoid an allocation for each fact.
void read_values(const TupleTableSlot& row, pg::RowValues& values) {
  values.resize(row.tts_tupleDescriptor->natts);
  for (int i = 0; i < std::ssize(values); ++i) values[i] = pg::value_of(row, i);
}

}  // namespace

Moves::Moves(const catalog::Source& source, std::span<const BoundLink> links,
             const std::optional<std::string>& members)
    : links_{links}, rows_{"moves", columns_of_moves(links)} {
  const BoundLink& first = links.front();
  std::vector<pg::Column> read{{"tableoid", OIDOID}, {"ctid", TIDOID}, first.date()};
  for (const BoundLink& link : links) {
    positions_.push_back(read.size());
    read.push_back(link.surrogate().value_or(link.date()));
    read.insert(read.end(), link.key().begin(), link.key().end());
  }
  const std::vector<Column>& own = first.table().natural_key;
  const std::string scope =
      members ? fmt::format("EXISTS (SELECT FROM {} WHERE {})", pg::json_rows(*members, "m", own),
                            pg::all_equal("f", first.key(), "m", own))
              : "true";

  const pg::SettingScope settings;
  // Inferring a member writes, which a parallel query may not.
  pg::SettingScope::set("max_parallel_workers_per_gather", "0");
  pg::SettingScope::set("synchronize_seqscans", "off");
  Query* query =
      pg::prepare_select(fmt::format("SELECT {} FROM {} f WHERE {}", pg::columns_in("f", read),
                                     pg::name_of(source.table).sql(), scope));

  MemoryContext memory = CurrentMemoryContext;
  std::optional<pg::NamedRows> waiting;
  pg::RowValues fact;
  pg::run_select(query, pg::HeldSnapshot::latest().get(), [&](TupleTableSlot& row) {
    ++facts_read_;
    read_values(row, fact);
    if (!waiting) {
      if (are_members_cached(fact)) return resolve(fact);
      const pg::ContextSwitch lasting{memory};
      waiting.emplace("waiting", read);
    }
    waiting->add_row(fact);
    if (waiting->size() < kFactsInBatch) return;
    resolve_all(*waiting);
    waiting.reset();
  });
  if (waiting) resolve_all(*waiting);
}

std::span<const pg::Value> Moves::key_in(const pg::RowValues& fact, std::size_t link) const {
  return std::span{fact}.subspan(positions_[link] + 1, links_[link].key().size());
}

bool Moves::are_members_cached(const pg::RowValues& fact) const {
  for (std::size_t i = 0; i < links_.size(); ++i) {
    if (is_whole(key_in(fact, i)) && !links_[i].members().is_cached(key_in(fact, i))) return false;
  }
  return true;
}

void Moves::resolve(const pg::RowValues& fact) {
  move_.assign(fact.begin(), fact.begin() + kFirstKey);
  bool is_moved = false;
  for (std::size_t i = 0; i < links_.size(); ++i) {
    const pg::Value current = fact[positions_[i]];
    const pg::Value wanted = is_whole(key_in(fact, i))
                                 ? links_[i].resolve(key_in(fact, i), fact[kBusinessDate])
                                 : current;
    if (!links_[i].surrogate()) {
      move_.push_back({TEXTOID});
      continue;
    }
    is_moved = is_moved || !pg::is_identical(wanted, current);
    // The next link's look-up may empty the cache that this value points into, so copy it.
    move_.push_back(i + 1 < links_.size() ? pg::copy_of(wanted) : wanted);
  }
  if (!is_moved) return;
  rows_.add_row(move_);
  const Oid table = DatumGetObjectId(fact[kTable].datum);
  if (tables_.empty() || tables_.back() != table) tables_.push_back(table);
}

void Moves::resolve_all(const pg::NamedRows& facts) {
  const BatchOfLookUps batch;
  for (std::size_t i = 0; i < links_.size(); ++i)
    links_[i].members().look_up_all(facts, positions_[i] + 1);
  pg::RowValues fact;
  facts.for_each([&](TupleTableSlot& row) {
    read_values(row, fact);
    resolve(fact);
  });
}

}  // namespace late_arrival::dimension
