#include "run/table_ages.hpp"

#include <algorithm>

#include "capture/sound_partitions.hpp"

extern "C" {
#include "utils/syscache.h"
}

namespace late_arrival::run {
namespace {

bool is_newer(Oid table, bool is_partition, Snapshot snapshot) {
  HeapTuple entry = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
  if (entry == nullptr) return true;
  const TransactionId writer = HeapTupleHeaderGetXmin(entry->t_data);
  const bool was_detached =
      is_partition && !reinterpret_cast<Form_pg_class>(GETSTRUCT(entry))->relispartition;
  ReleaseSysCache(entry);
  return was_detached ||
         (XidInMVCCSnapshot(writer, snapshot) && !TransactionIdIsCurrentTransactionId(writer));
}

}  // namespace

TableAges::TableAges(const mart::MartPlan& plan) {
  std::vector<Oid> roots = mart::tables_of(plan.leaves());
  roots.push_back(plan.mart().table);
  for (const Oid root : roots) {
    const bool is_partitioned = pg::is_partitioned(root);
    has_partitions_ |= is_partitioned;
    families_.emplace_back(root,
                           is_partitioned ? capture::with_partitions(root) : std::vector{root});
  }
}

std::optional<Oid> TableAges::newer_than(const pg::HeldSnapshot& snapshot) const {
  for (const auto& family : families_) {
    const auto is_new = [&](Oid table) {
      return is_newer(table, table != family.first, snapshot.get());
    };
    const Oid newer = pg::call([&] {
      const auto found = std::ranges::find_if(family.second, is_new);
      return found != family.second.end() ? *found : InvalidOid;
    });
    if (OidIsValid(newer)) return pg::call(get_rel_name, newer) != nullptr ? newer : family.first;
  }
  return std::nullopt;
}

void TableAges::require_as_old_as(const pg::HeldSnapshot& snapshot) const {
  const std::optional<Oid> table =
      IsolationUsesXactSnapshot() ? newer_than(snapshot) : std::nullopt;
  if (!table) return;
  throw pg::Error{ERRCODE_T_R_SERIALIZATION_FAILURE,
                  fmt::format("could not serialize access due to concurrent DDL on \"{}\"",
                              pg::name_of(*table).name)}
      .hint("Retry the transaction.");
}

void TableAges::lock_partitions() const {
  for (const auto& [root, members] : families_) pg::with_descendants(root);
}

}  // namespace late_arrival::run
