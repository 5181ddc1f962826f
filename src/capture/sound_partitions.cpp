#include "capture/sound_partitions.hpp"

#include <algorithm>
#include <map>

#include "capture/partitions.hpp"
#include "catalog/store.hpp"
#include "pg/table.hpp"

extern "C" {
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace late_arrival::capture {
namespace {

struct SoundTable {
  TableId id{};
  // Sorted by OID. has_changed[i] says whether partitions[i] was invalidated since it was checked.
  std::vector<Oid> partitions = {};
  std::vector<bool> has_changed = {};
  bool any_has_changed = false;
  // While the list is being read, a change to any table may concern it.
  bool is_listing = true;
  bool is_outdated = false;
  // False until the check has finished, so that an error cannot leave a positive answer behind.
  bool is_sound = false;
};

std::map<Oid, SoundTable> sound_tables;

// A relcache callback.  It must not fail, so it allocates nothing.
void note_altered_table(Datum /*argument*/, Oid changed) {
  for (auto& [table, known] : sound_tables) {
    known.is_outdated |= known.is_listing || !OidIsValid(changed) || changed == table;
    const auto at = std::ranges::lower_bound(known.partitions, changed);
    if (at == known.partitions.end() || *at != changed) continue;
    known.has_changed[at - known.partitions.begin()] = true;
    known.any_has_changed = true;
  }
}

bool can_be_watched(Oid partition, bool needs_triggers, bool may_have_children) {
  HeapTuple entry = SearchSysCache1(RELOID, ObjectIdGetDatum(partition));
  if (entry == nullptr) return false;
  const auto* form = reinterpret_cast<Form_pg_class>(GETSTRUCT(entry));
  const bool has_children = form->relkind == RELKIND_PARTITIONED_TABLE;
  const bool is_logged_table = (has_children || form->relkind == RELKIND_RELATION) &&
                               form->relpersistence == RELPERSISTENCE_PERMANENT;
  const bool is_fit = form->relispartition && (may_have_children || !has_children) &&
                      (is_logged_table || !needs_triggers);
  ReleaseSysCache(entry);
  return is_fit;
}

// A partition that is being detached concurrently never counts as sound.  Whether it belongs to the
// table depends on the snapshot, and no invalidation tells us when that changes.
bool are_sound(const std::vector<Oid>& partitions, const std::vector<std::string>& triggers,
               bool may_have_children) {
  const auto is_fit = [&](Oid partition) {
    return can_be_watched(partition, !triggers.empty(), may_have_children);
  };
  if (!pg::call([&] { return std::ranges::all_of(partitions, is_fit); })) return false;
  const pg::SettingScope planning;
  pg::SettingScope::insist_on_indexes();
  return catalog::store::run(R"(
      SELECT NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = ANY ($1) AND inhdetachpending)
         AND (SELECT coalesce(sum(triggers), 0) = cardinality($1) * cardinality($2)
              FROM (SELECT tgfoid, count(*) AS triggers FROM pg_trigger
                    WHERE tgrelid = ANY ($1) AND tgenabled = 'A' AND tgname::text = ANY ($2)
                    GROUP BY 1) used
              WHERE (SELECT pronamespace FROM pg_proc WHERE oid = tgfoid) = $3))",
                             partitions, triggers, catalog::store::schema())
      .scalar<bool>();
}

// Checks the invalidated partitions again.  If one is itself partitioned, it may have gained or
// lost a partition, so this returns false and the caller reads the whole list.
bool is_still_sound(SoundTable& known, const std::vector<std::string>& triggers) {
  if (!known.is_sound) return false;
  if (!std::exchange(known.any_has_changed, false)) return true;
  std::vector<Oid> changed;
  for (std::size_t i = 0; i < known.partitions.size(); ++i) {
    if (known.has_changed[i]) changed.push_back(known.partitions[i]);
  }
  known.has_changed.assign(known.partitions.size(), false);
  known.is_sound = false;
  return known.is_sound = are_sound(changed, triggers, false);
}

}  // namespace

bool partitions_look_sound(TableId id, Oid table, const std::vector<std::string>& triggers) {
  static bool is_listening = false;
  if (!is_listening) pg::call(CacheRegisterRelcacheCallback, note_altered_table, Datum{0});
  is_listening = true;
  pg::call(AcceptInvalidationMessages);
  std::erase_if(sound_tables, [](const auto& entry) { return entry.second.is_outdated; });
  if (const auto known = sound_tables.find(table); known != sound_tables.end() &&
                                                   known->second.id == id &&
                                                   is_still_sound(known->second, triggers))
    return true;

  // The entry is made before anything is read, so that it gets every invalidation from then on.
  SoundTable& known = sound_tables[table] = {id};
  std::vector<Oid> partitions = pg::with_unlocked_descendants(table);
  std::erase(partitions, table);
  std::ranges::sort(partitions);
  known.has_changed.assign(partitions.size(), false);
  known.partitions = std::move(partitions);
  known.is_listing = false;
  return known.is_sound = are_stored_partitions(id, known.partitions) &&
                          are_sound(known.partitions, triggers, true);
}

std::vector<Oid> with_partitions(Oid table) {
  const auto known = sound_tables.find(table);
  if (known == sound_tables.end() || !known->second.is_sound || known->second.is_outdated ||
      known->second.any_has_changed)
    return pg::with_unlocked_descendants(table);
  std::vector<Oid> members = known->second.partitions;
  members.push_back(table);
  return members;
}

}  // namespace late_arrival::capture
