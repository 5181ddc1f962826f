#include "feed/change_times.hpp"

#include <algorithm>

#include "capture/batch.hpp"
#include "core/scoped_value.hpp"

extern "C" {
#include "common/hashfn.h"
}

namespace late_arrival::feed {
namespace {

std::uint64_t hash_of_bytes(const void* bytes, std::size_t size, std::uint64_t seed) {
  return hash_bytes_extended(static_cast<const unsigned char*>(bytes), static_cast<int>(size),
                             seed);
}

// Equal keys may have different bytes, as 1.0 and 1.00 do, and the type's own hash function allows
// for that.  Types that are passed by value are hashed by their bytes instead, because bigint's
// function folds its two halves into 32 bits, which would cause collisions.
std::uint64_t hash_of_value(Datum value, TypeCacheEntry* type, Oid collation, std::uint64_t seed) {
  if (type->typbyval) return hash_of_bytes(&value, sizeof(value), seed);
  if (OidIsValid(type->hash_extended_proc)) {
    return DatumGetUInt64(pg::call(FunctionCall2Coll, &type->hash_extended_proc_finfo, collation,
                                   value, UInt64GetDatum(seed)));
  }
  if (type->typlen > 0) return hash_of_bytes(DatumGetPointer(value), type->typlen, seed);
  const std::string_view bytes = pg::text_in(value);
  return hash_of_bytes(bytes.data(), bytes.size(), seed);
}

}  // namespace

ChangeTimes::ChangeTimes(const Mapping& mapping, const std::string& time_zone, pg::DateType type)
    : key_{mapping.key()},
      source_{catalog::sources::covering(mapping.target())},
      type_{type},
      zone_{pg::TimeZone::named(time_zone)} {
  for (const LoadedColumn& part : key_) {
    key_types_.push_back(pg::call(lookup_type_cache, pg::call(getBaseType, part.to.type),
                                  TYPECACHE_HASH_EXTENDED_PROC_FINFO));
  }
  if (source_ && !source_->config.is_tracked()) source_.reset();
  // A modification date means that same calendar day in the source's time zone.  Its midnight in
  // the feed's zone might fall on another day there.
  if (source_ && type == pg::DateType::date) zone_ = pg::TimeZone::named(source_->config.time_zone);
}

std::uint64_t ChangeTimes::hash_of(std::span<const pg::Value> values) const {
  std::uint64_t hash = 0;
  for (std::size_t i = 0; i < key_.size(); ++i) {
    if (!values[i].is_null)
      hash = hash_combine64(
          hash, hash_of_value(values[i].datum, key_types_[i], key_[i].to.collation, hash));
  }
  return hash;
}

void ChangeTimes::add(std::span<const pg::Value> values, NullableDatum modified) {
  if (!source_ || !pg::day_of(type_, modified, zone_)) return;
  const std::optional<pg::Instant> time = pg::instant_of(type_, modified, zone_);
  if (time && *time < now_) entries_.emplace_back(hash_of(values), *time);
}

std::optional<pg::Instant> ChangeTimes::time_of(Oid table, TupleTableSlot& row) {
  std::vector<pg::TableColumn>& columns = key_in_table_[table];
  if (columns.empty()) {
    const pg::OpenTable written{table, NoLock};
    for (const LoadedColumn& part : key_) columns.push_back(written.match_column(part.to.name));
  }
  std::vector<pg::Value> key;
  key.reserve(columns.size());
  for (const pg::TableColumn& column : columns) key.push_back(pg::value_in(&row, column));
  const std::uint64_t hash = hash_of(key);
  const auto entry = std::ranges::lower_bound(entries_, hash, {}, &Entry::first);
  if (entry == entries_.end() || entry->first != hash) return std::nullopt;
  return entry->second;
}

void ChangeTimes::stated_during(const std::function<void()>& write) {
  if (!source_ || entries_.empty()) return write();
  std::ranges::sort(entries_);
  const ScopedValue<std::optional<capture::Arrival>> as_made{
      capture::stated_arrival,
      capture::Arrival{source_->id, pg::clock_now(),
                       [&](Oid table, TupleTableSlot& row) { return time_of(table, row); }}};
  write();
}

}  // namespace late_arrival::feed
