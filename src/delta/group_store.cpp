#include "delta/group_store.hpp"

#include <algorithm>

#include "catalog/store.hpp"
#include "pg/memory.hpp"
#include "pg/row_format.hpp"
#include "pg/table_writer.hpp"

extern "C" {
#include "catalog/index.h"
}

namespace late_arrival::delta {
namespace {

// A bucket that reaches kMaxBucketBytes has a piece of about kUsualBucketBytes split off.  The
// maximum is just short of the size at which the server would try to compress the row.
constexpr std::size_t kUsualBucketBytes = 900;
constexpr std::size_t kMaxBucketBytes = 1800;

enum BucketColumn { kMartId, kPart, kLastPlace, kGroups };
constexpr std::array<const char*, 4> kBucketColumns{"mart_id", "part", "last_place", "groups"};

// It goes before each group's row.
struct GroupHeader {
  std::uint32_t hash;
  std::uint32_t size;
};

Bucket bucket_in(const TupleTableSlot& row) {
  Bucket bucket{DatumGetInt64(row.tts_values[0]), {}, pg::text_in(row.tts_values[2])};
  if (!row.tts_isnull[1])
    itemptr_decode(&bucket.address.emplace(), DatumGetInt64(row.tts_values[1]));
  return bucket;
}

std::int64_t as_number(ItemPointerData address) { return itemptr_encode(&address); }

}  // namespace

std::optional<std::string> stored_layout(TableId mart, const pg::HeldSnapshot& snapshot) {
  pg::IndexScan row = catalog::store::scan("group_layout", "group_layout_pkey",
                                           std::array{"mart_id", "layout"}, snapshot);
  if (!row.find({{0, BTEqualStrategyNumber, pg::to_value(mart)}})) return std::nullopt;
  return row.get<std::string>(1);
}

void start_afresh(TableId mart, const std::optional<std::string>& layout) {
  catalog::store::run(R"(
      WITH layout AS (DELETE FROM group_layout WHERE mart_id = $1)
      DELETE FROM group_bucket WHERE mart_id = $1)",
                      mart);
  if (layout)
    catalog::store::run("INSERT INTO group_layout (mart_id, layout) VALUES ($1, $2)", mart, layout);
}

void forget_old_subtotals() {
  catalog::store::run("WITH layout AS (DELETE FROM subtotal_layout) DELETE FROM subtotal");
}

std::vector<PackedGroup> Bucket::groups() const {
  std::vector<PackedGroup> groups;
  groups.reserve(64);
  for (std::string_view rest = bytes; !rest.empty();) {
    GroupHeader header;
    std::memcpy(&header, pg::take(rest, sizeof header).data(), sizeof header);
    groups.push_back({header.hash, pg::take(rest, header.size)});
  }
  return groups;
}

GroupStore::GroupStore(TableId mart, int part, const pg::HeldSnapshot& snapshot)
    : mart_{mart},
      part_{part},
      snapshot_{snapshot},
      buckets_{"buckets", {{"last_place", INT8OID}, {"address", INT8OID}, {"groups", BYTEAOID}}} {}

GroupStore::Finder::Finder(const GroupStore& store)
    : store_{store},
      scan_{catalog::store::scan("group_bucket", "group_bucket_idx", kBucketColumns,
                                 store.snapshot_)} {}

void GroupStore::Finder::start(Place first, Place last) {
  scan_.start({{kMartId, BTEqualStrategyNumber, pg::to_value(store_.mart_)},
               {kPart, BTEqualStrategyNumber, pg::to_value(store_.part_)},
               {kLastPlace, BTGreaterEqualStrategyNumber, pg::to_value(first)},
               {kLastPlace, BTLessEqualStrategyNumber, pg::to_value(last)}});
}

Bucket GroupStore::Finder::current() const {
  const pg::ContextSwitch per_bucket = scratch_.fresh();
  return {scan_.get<Place>(kLastPlace), scan_.tuple().t_self,
          pg::text_in(scan_.get<pg::Value>(kGroups).datum)};
}

// A B-tree scan tests every entry of its page that is in range, although we want only the first.
// So the first scan looks ahead only twice the greatest distance to a bucket so far.  If it finds
// nothing, a second covers the rest of the day.
Bucket GroupStore::Finder::bucket_for(Place place) {
  const Place rest_of_day = end_of_day(place) - place;
  for (Place reach = std::min(reach_, rest_of_day);; reach = rest_of_day) {
    start(place, place + reach);
    if (scan_.next()) break;
    if (reach == rest_of_day) return Bucket{end_of_day(place)};
  }
  const Bucket found = current();
  reach_ = std::max(reach_, 2 * (found.last_place - place));
  return found;
}

void GroupStore::Finder::for_each_on(const DateSet& dates,
                                     const std::function<void(const Bucket&)>& on_bucket) {
  const pg::ScratchContext scratch;
  const auto read = [&](BusinessDate first, BusinessDate last) {
    for (start(place_on(first, 0), place_on(last, UINT32_MAX)); scan_.next();) {
      const pg::ContextSwitch per_bucket = scratch.fresh();
      on_bucket(current());
    }
  };
  if (dates.has_undated()) read(std::nullopt, std::nullopt);
  for (const DayRange range : dates.ranges())
    read(std::max(range.first, Day{number_of(kOpenStart) + 1}), range.last);
}

GroupStore::Filler::Filler(GroupStore& store, const Bucket& replaced)
    : store_{store}, replaced_{replaced} {
  bytes_.reserve(kMaxBucketBytes);
}

// Groups with one hash have one place, and so must stay together.
void GroupStore::Filler::add(PackedGroup group) {
  if (!split_ && bytes_.size() >= kUsualBucketBytes && group.hash != last_hash_)
    split_ = {bytes_.size(), last_hash_};
  const GroupHeader header{group.hash, static_cast<std::uint32_t>(group.row.size())};
  bytes_.append(reinterpret_cast<const char*>(&header), sizeof header).append(group.row);
  last_hash_ = group.hash;
  if (!split_ || bytes_.size() < kMaxBucketBytes) return;
  cut(split_->first, place_on(date_at(replaced_.last_place), split_->second), false);
  split_.reset();
}

void GroupStore::Filler::finish() {
  if (!bytes_.empty() || replaced_.address) cut(bytes_.size(), replaced_.last_place, true);
  if (replaced_.address) store_.replaced_.push_back(as_number(*replaced_.address));
}

// The last piece keeps the bucket's row and its place, and so needs no new entry in the index.
void GroupStore::Filler::cut(std::size_t size, Place last_place, bool is_last) {
  std::optional<std::int64_t> address;
  if (is_last && replaced_.address) address = as_number(*replaced_.address);
  const pg::Value groups = pg::bytea_of(std::string_view{bytes_}.substr(0, size));
  store_.buckets_.add(last_place, address, groups);
  pfree(DatumGetPointer(groups.datum));
  bytes_.erase(0, size);
}

void GroupStore::forget_changes() {
  buckets_.clear();
  replaced_.clear();
}

void GroupStore::for_each_group(const DateSet& dates,
                                const std::function<void(std::string_view)>& on_row) {
  const auto unpack = [&](const Bucket& bucket) {
    for (const PackedGroup group : bucket.groups()) on_row(group.row);
  };
  std::ranges::sort(replaced_);
  Finder{*this}.for_each_on(dates.without(discarded_), [&](const Bucket& stored) {
    if (!std::ranges::binary_search(replaced_, as_number(*stored.address))) unpack(stored);
  });
  buckets_.for_each([&](TupleTableSlot& row) {
    const Bucket changed = bucket_in(row);
    if (dates.contains(date_at(changed.last_place))) unpack(changed);
  });
}

void GroupStore::for_each_group_at(const std::set<Place>& places,
                                   const std::function<void(std::string_view)>& on_row) {
  const auto unpack = [&](const Bucket& bucket) {
    for (const PackedGroup group : bucket.groups()) {
      if (places.contains(place_on(date_at(bucket.last_place), group.hash))) on_row(group.row);
    }
  };
  std::ranges::sort(replaced_);
  Finder finder{*this};
  const pg::ScratchContext scratch;
  for (auto place = places.begin(); place != places.end();) {
    const Bucket stored = finder.bucket_for(*place);
    const pg::ContextSwitch per_bucket = scratch.fresh();
    if (stored.address && !discarded_.contains(date_at(*place)) &&
        !std::ranges::binary_search(replaced_, as_number(*stored.address))) {
      unpack(stored);
    }
    place = places.upper_bound(stored.last_place);
  }
  buckets_.for_each([&](TupleTableSlot& row) { unpack(bucket_in(row)); });
}

void GroupStore::write() const {
  if (discarded_.empty() && buckets_.size() == 0) return;
  pg::TableWriter table{catalog::store::relation("group_bucket"), kBucketColumns};
  if (!discarded_.empty()) {
    const pg::HeldSnapshot now = pg::HeldSnapshot::latest();
    const GroupStore as_it_is{mart_, part_, now};
    Finder{as_it_is}.for_each_on(discarded_,
                                 [&](const Bucket& stored) { table.remove(*stored.address); });
  }
  buckets_.for_each([&](TupleTableSlot& row) {
    const Bucket bucket = bucket_in(row);
    if (!bucket.address) {
      table.add(mart_, part_, bucket.last_place, pg::value_of(row, 2));
    } else if (bucket.bytes.empty()) {
      table.remove(*bucket.address);
    } else {
      table.replace(*bucket.address, mart_, part_, bucket.last_place, pg::value_of(row, 2));
    }
  });
}

}  // namespace late_arrival::delta
