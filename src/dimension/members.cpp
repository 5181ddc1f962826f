#include "dimension/members.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "core/scoped_value.hpp"
#include "dimension/placeholder.hpp"
#include "pg/memory.hpp"
#include "pg/operators.hpp"
#include "pg/query.hpp"

extern "C" {
#include "utils/datum.h"
}

namespace late_arrival::dimension {
namespace {

constexpr std::size_t kMaxCacheBytes = std::size_t{16} << 20;
constexpr std::size_t kBytesPerEntry = 128;
// After this many cache misses for one link, the whole dimension is loaded in one query, provided
// that it has fewer than kMaxRowsToLoad rows.
constexpr int kMissesBeforeLoading = 32;
constexpr std::int64_t kMaxRowsToLoad = 100'000;

struct Version {
  pg::Instant from;
  pg::Value surrogate;
};

// An entry of a direct-mapped cache in front of Cache::versions, for the common case: a member with
// one version and a one-column key that is passed by value.  It is found with one memory access,
// where the hash map takes several.
struct Shortcut {
  std::uint64_t generation = 0;
  Datum key = 0;
  std::uint32_t link = 0;
  Oid type = InvalidOid;
  Datum surrogate = 0;
};

std::array<Shortcut, std::size_t{1} << 14> shortcuts;

struct Cache {
  // Incrementing this invalidates all shortcuts at once.
  std::uint64_t generation = 1;
  std::unordered_map<std::string, boost::container::small_vector<Version, 1>> versions;
  // The number of misses of each link.  forget_members() leaves it alone, so that a dimension which
  // is too large for the cache is read whole only once in a transaction.
  std::map<std::string, int> misses;
  // For surrogate keys that are not passed by value.
  MemoryContext memory = nullptr;
  std::size_t bytes = 0;
};

Cache cache;
std::optional<TableId> inferring;
bool is_in_batch = false;

// Each link starts at a distant offset, so that two dimensions whose keys both count from 1 do not
// evict each other's shortcuts.
Shortcut& place_of_shortcut(std::uint32_t link, Datum key) {
  return shortcuts[(key + std::size_t{link} * 10'007) % shortcuts.size()];
}

const Shortcut* find_shortcut(std::uint32_t link, Datum key) {
  const Shortcut& shortcut = place_of_shortcut(link, key);
  const bool is_it =
      shortcut.generation == cache.generation && shortcut.link == link && shortcut.key == key;
  return is_it ? &shortcut : nullptr;
}

void at_transaction(XactEvent /*event*/, void* /*argument*/) {
  forget_members();
  cache.misses.clear();
}

void at_subtransaction(SubXactEvent event, SubTransactionId /*id*/, SubTransactionId /*parent*/,
                       void* /*argument*/) {
  if (event == SUBXACT_EVENT_ABORT_SUB) forget_members();
}

// Maps types whose equal values have the same bytes, such as integer and bigint, to one type.
Oid storage_class(Oid type) {
  const Oid base = pg::call(getBaseType, type);
  if (base == INT2OID || base == INT4OID) return INT8OID;
  return base == VARCHAROID ? TEXTOID : base;
}

// Copies a value into the cache's memory, unless it is passed by value.
pg::Value kept(pg::Value value) {
  if (value.is_null) return value;
  return pg::call([&] {
    int16 length = 0;
    bool by_value = false;
    get_typlenbyval(value.type, &length, &by_value);
    if (by_value) return value;
    if (cache.memory == nullptr) {
      cache.memory =
          AllocSetContextCreate(TopMemoryContext, "late_arrival members", ALLOCSET_DEFAULT_SIZES);
    }
    MemoryContext caller = MemoryContextSwitchTo(cache.memory);
    value.datum = length == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(value.datum))
                               : datumCopy(value.datum, false, length);
    MemoryContextSwitchTo(caller);
    cache.bytes += datumGetSize(value.datum, false, length);
    return value;
  });
}

}  // namespace

BatchOfLookUps::BatchOfLookUps() : is_open_{is_in_batch, true} {
  if (cache.bytes >= std::max(kMaxCacheBytes, maintenance_work_mem * std::size_t{1024}))
    forget_members();
}

Members::Members(std::shared_ptr<const Table> table, std::vector<Column> key_columns,
                 pg::TimeZone zone, bool has_foreign_key)
    : table_{std::move(table)},
      key_columns_{std::move(key_columns)},
      zone_{zone},
      has_foreign_key_{has_foreign_key} {
  static std::uint32_t links_seen = 0;
  link_ = ++links_seen;
  prefix_.assign(reinterpret_cast<const char*>(&link_), sizeof link_);

  std::vector<std::string> conditions;
  for (std::size_t i = 0; i < key_columns_.size(); ++i) {
    const Column& own = table_->natural_key.at(i);
    const Oid type = key_columns_[i].type;
    key_lengths_.push_back(pg::call(get_typbyval, type) ? int16{0} : pg::call(get_typlen, type));
    conditions.push_back(pg::equals(fmt::format("(${}::{})", i + 1, pg::type_name(type)), type,
                                    "d." + pg::quoted(own.name), own.type));
  }
  lookup_ = pg::lasting(select("", "WHERE " + join(conditions, " AND ")));
}

// The first two columns are the surrogate key and the start of the version.
std::string Members::select(const std::string& columns, const std::string& rest) const {
  const auto column = [](const std::optional<Column>& from) {
    return from ? "d." + pg::quoted(from->name) : "NULL";
  };
  return fmt::format("SELECT {}, {}{} FROM {} d {}", column(table_->surrogate_key),
                     column(table_->valid_from), columns, table_->sql(), rest);
}

// A key's image is its raw bytes, by which the cache finds it.  Equal images mean equal keys.
// Equal keys may have different images, as 1.0 and 1.00 do, and are then merely cached twice.
std::string Members::image_of(std::span<const pg::Value> key) const {
  std::string image = prefix_;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const Datum datum = key[i].datum;
    if (key_lengths_[i] == 0) {
      image.append(reinterpret_cast<const char*>(&datum), sizeof datum);
    } else if (key_lengths_[i] > 0) {
      image.append(DatumGetPointer(datum), key_lengths_[i]);
    } else {
      const auto* value = pg::call([&] { return PG_DETOAST_DATUM_PACKED(datum); });
      const auto length = static_cast<std::uint32_t>(VARSIZE_ANY_EXHDR(value));
      image.append(reinterpret_cast<const char*>(&length), sizeof length)
          .append(VARDATA_ANY(value), length);
    }
  }
  return image;
}

void Members::remember(const std::string& image, pg::Value surrogate, pg::Value valid_from) const {
  Version version{pg::Instant{DT_NOBEGIN}, kept(surrogate)};
  if (const auto type = valid_from.is_null ? std::nullopt : pg::date_type_of(valid_from.type)) {
    version.from = pg::instant_of(*type, {valid_from.datum, false}, zone_).value_or(version.from);
  }
  auto& versions = cache.versions[image];
  versions.insert(std::ranges::upper_bound(versions, version.from, {}, &Version::from), version);
  cache.bytes += image.size() + kBytesPerEntry;
}

void Members::load_all() const {
  const std::vector<Column>& own = table_->natural_key;
  for (std::size_t i = 0; i < own.size(); ++i) {
    // Here each row is cached under its own key's image.  If equal keys could have different
    // images, a member's versions would be split between entries, and a fact would find only some
    // of them.
    const Oid stored = storage_class(own[i].type);
    const bool is_exact =
        stored == INT8OID || stored == UUIDOID || stored == DATEOID ||
        (stored == TEXTOID && pg::call(get_collation_isdeterministic, own[i].collation));
    if (!is_exact || stored != storage_class(key_columns_[i].type)) return;
  }
  if (must_check_snapshot()) return;

  const AsOwnerOf owner{table_->oid};
  std::erase_if(cache.versions,
                [&](const auto& entry) { return entry.first.starts_with(prefix_); });
  std::int64_t rows = 0;
  const std::string text =
      select(", " + pg::columns_in("d", own), fmt::format("LIMIT {}", kMaxRowsToLoad));
  pg::run_select(pg::prepare_select(text), pg::HeldSnapshot::latest().get(),
                 [&](TupleTableSlot& row) {
                   const pg::RowValues values = pg::values_of(row);
                   const auto key = std::span{values}.subspan(2);
                   ++rows;
                   if (cache.bytes < kMaxCacheBytes && is_whole(key)) {
                     remember(image_of(key), values[0], values[1]);
                   }
                 });
  // The load was cut short, so some member may be cached without all of its versions.
  if (rows == kMaxRowsToLoad || cache.bytes >= kMaxCacheBytes) forget_members();
}

bool Members::is_cached(std::span<const pg::Value> key) const {
  return find_shortcut(link_, key[0].datum) != nullptr || cache.versions.contains(image_of(key));
}

void Members::look_up_all(const pg::NamedRows& facts, std::size_t first_column) const {
  if (facts.size() < kMissesBeforeLoading || must_check_snapshot()) return;
  // Give the keys their type's default collation, so that the join uses the dimension's collation.
  std::vector<pg::Column> columns;
  columns.reserve(key_columns_.size());
  for (const Column& column : key_columns_) {
    columns.push_back({fmt::format("c{}", columns.size()), column.type, -1,
                       pg::call(get_typcollation, column.type)});
  }
  const pg::NamedRows wanted{"wanted", columns};
  std::unordered_set<std::string> images;
  pg::RowValues key(columns.size());
  facts.for_each([&](TupleTableSlot& fact) {
    for (std::size_t i = 0; i < key.size(); ++i) key[i] = pg::value_of(fact, first_column + i);
    if (!is_whole(key)) return;
    std::string image = image_of(key);
    if (!cache.versions.contains(image) && images.insert(std::move(image)).second)
      wanted.add_row(key);
  });
  if (wanted.size() == 0) return;

  lock_for_lookup(table_->id);
  const AsOwnerOf owner{table_->oid};
  // The RIGHT join caches a missing member as NULL.  If the dimension takes placeholders, the
  // member must stay uncached, so that resolve() inserts one.
  const std::string text =
      select(", " + pg::columns_in("w", columns),
             fmt::format("{} JOIN wanted w ON {}", table_->inferred ? "INNER" : "RIGHT",
                         pg::all_equal("w", columns, "d", table_->natural_key)));
  pg::stream({text.c_str(), pg::HeldSnapshot::latest().get(), false, {&wanted}}, {},
             [&](TupleTableSlot& row) {
               const pg::RowValues values = pg::values_of(row);
               remember(image_of(std::span{values}.subspan(2)), values[0], values[1]);
             });
}

// Reads with the latest snapshot at every isolation level.  The dimension's lock keeps what it
// finds valid until this transaction ends.
pg::Result Members::look_up(std::span<const pg::Value> key) const {
  const AsOwnerOf owner{table_->oid};
  pg::Result found = pg::execute({lookup_, pg::HeldSnapshot::latest().get(), true}, key);
  // Above READ COMMITTED, a foreign key is checked with the transaction's snapshot.  If that cannot
  // see the member, the check would report a violation.  Raise an error that says to retry instead.
  if (must_check_snapshot() &&
      pg::execute({lookup_, nullptr, true}, key).processed() < found.processed()) {
    throw pg::Error{
        ERRCODE_T_R_SERIALIZATION_FAILURE,
        fmt::format("could not serialize access due to a concurrent change to dimension \"{}\"",
                    pg::name_of(table_->oid).name)}
        .hint("Retry the transaction.");
  }
  return found;
}

pg::Result Members::infer(std::span<const pg::Value> key) const {
  lock_for_new_members(table_->id);
  // The transaction that held the lock may have added this member.
  if (pg::Result found = look_up(key); !found.empty()) return found;

  if (insert_ == nullptr) {
    std::vector<std::string> names = table_->config.natural_key;
    std::vector<std::string> values;
    values.reserve(key_columns_.size());
    for (const Column& column : key_columns_)
      values.push_back(fmt::format("${}::{}", values.size() + 1, pg::type_name(column.type)));
    for (const auto& [column, value] : placeholder_of(*table_)) {
      names.push_back(column.name);
      values.push_back(value);
    }
    insert_ = pg::lasting(fmt::format("INSERT INTO {} ({}) VALUES ({})", table_->sql(),
                                      pg::quoted_list(names), join(values, ", ")));
  }
  {
    const pg::ErrorContext context{
        fmt::format("inferring a member of dimension \"{}\"", pg::name_of(table_->oid).name)};
    const AsOwnerOf owner{table_->oid};
    const ScopedValue own_insert{inferring, std::optional{table_->id}};
    pg::execute({insert_, nullptr, true}, key);
  }
  if (pg::Result found = look_up(key); !found.empty()) return found;
  throw pg::Error{ERRCODE_TRIGGERED_ACTION_EXCEPTION,
                  fmt::format("dimension \"{}\" did not keep a placeholder as it was given",
                              pg::name_of(table_->oid).name)}
      .hint(
          "Look for a key column that rounds or pads its values, or a trigger that changes them.");
}

pg::Value Members::resolve(std::span<const pg::Value> key, std::optional<pg::Instant> at) const {
  if (const Shortcut* shortcut = find_shortcut(link_, key[0].datum))
    return {shortcut->type, shortcut->surrogate, false};

  const std::string image = image_of(key);
  auto member = cache.versions.find(image);
  if (member == cache.versions.end()) {
    const pg::ScratchContext scratch;
    const pg::ContextSwitch for_this_miss = scratch.fresh();
    lock_for_lookup(table_->id);
    if (!is_in_batch && ++cache.misses[prefix_] == kMissesBeforeLoading) load_all();
    if (!cache.versions.contains(image)) {
      pg::Result found = look_up(key);
      if (found.empty() && table_->inferred) found = infer(key);
      if (!is_in_batch && cache.bytes >= kMaxCacheBytes) forget_members();
      for (const pg::Row& row : found)
        remember(image, row.get<pg::Value>(0), row.get<pg::Value>(1));
      if (found.empty()) remember(image, {}, {});
    }
    member = cache.versions.find(image);
  }

  const auto& versions = member->second;
  if (const pg::Value only = versions.front().surrogate;
      key.size() == 1 && key_lengths_[0] == 0 && versions.size() == 1 && !only.is_null) {
    place_of_shortcut(link_, key[0].datum) = {cache.generation, key[0].datum, link_, only.type,
                                              only.datum};
  }
  const auto next =
      std::ranges::upper_bound(versions, at.value_or(pg::Instant{DT_NOBEGIN}), {}, &Version::from);
  return (next == versions.begin() ? next : std::prev(next))->surrogate;
}

void forget_members() {
  if (cache.bytes == 0) return;
  ++cache.generation;
  cache.versions = decltype(cache.versions){};
  cache.bytes = 0;
  if (cache.memory != nullptr) MemoryContextReset(cache.memory);
}

bool is_inferring(TableId dimension) { return inferring == dimension; }

void watch_transactions() {
  RegisterXactCallback(at_transaction, nullptr);
  RegisterSubXactCallback(at_subtransaction, nullptr);
}

}  // namespace late_arrival::dimension
