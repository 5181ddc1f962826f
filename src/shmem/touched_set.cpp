#include "shmem/touched_set.hpp"

#include <atomic>
#include <boost/container/flat_map.hpp>
#include <limits>
#include <new>
#include <tuple>
#include <utility>

#include "catalog/settings.hpp"
#include "pg/function.hpp"
#include "shmem/worker_slots.hpp"

extern "C" {
#include "storage/shmem.h"
#include "utils/resowner.h"
}

namespace late_arrival::shmem {
namespace {

constexpr const char* kSetName = "late_arrival touched set";
constexpr TableId kFirstId{0};
constexpr TableId kLastId{std::numeric_limits<std::int32_t>::max()};

// Undated rows and ranges go under kOpenStart.
using Key = std::tuple<Oid, TableId, Day>;

struct Touch {
  TimestampTz first_at;
  std::int64_t rows;
};

using Entry = std::pair<Key, Touch>;

// An allocator that always gives the same block of shared memory.  The set reserves its whole
// capacity once, and never grows beyond it.
template <typename T>
struct FixedBlock {
  using value_type = T;

  explicit FixedBlock(void* memory) : block{memory} {}
  template <typename U>
  FixedBlock(const FixedBlock<U>& other) : block{other.block} {}  // NOLINT(*-explicit-*)
  T* allocate(std::size_t /*count*/) { return static_cast<T*>(block); }
  void deallocate(T* /*memory*/, std::size_t /*count*/) {}
  bool operator==(const FixedBlock&) const = default;

  void* block;
};

using Set = boost::container::flat_map<Key, Touch, std::less<>, FixedBlock<Entry>>;

Set* set = nullptr;
LWLock* set_lock = nullptr;

class SetLock {
 public:
  explicit SetLock(LWLockMode mode) { LWLockAcquire(set_lock, mode); }
  ~SetLock() { LWLockRelease(set_lock); }
  SetLock(const SetLock&) = delete;
  SetLock& operator=(const SetLock&) = delete;
};

// The row counts that this transaction will add to the set.  They are sorted by subtransaction, so
// when one aborts, its notes and those of its children are the tail of the map.
boost::container::flat_map<std::tuple<SubTransactionId, TableId, Day>, std::int64_t> notes;
News noted;
bool has_committed = false;

std::size_t capacity() { return catalog::settings::max_touched; }

Size shared_size() { return MAXALIGN(sizeof(Set)) + capacity() * sizeof(Entry); }

auto entries_of(Oid database, std::optional<TableId> source) {
  return std::pair{set->lower_bound(Key{database, source.value_or(kFirstId), kOpenStart}),
                   set->upper_bound(Key{database, source.value_or(kLastId), kOpenEnd})};
}

// Even reading takes the exclusive lock, because commits add to the counts under a shared one.
std::vector<Entry> copy_entries() {
  const SetLock lock{LW_EXCLUSIVE};
  const auto [first, last] = entries_of(MyDatabaseId, std::nullopt);
  return {first, last};
}

Key key_of(const decltype(notes)::key_type& note) {
  return {MyDatabaseId, std::get<TableId>(note), std::get<Day>(note)};
}

// Publishes notes under a shared lock, until it meets a date that is not in the set yet.  Most
// commits have no such date, and so do not wait for each other.
void count_known_dates() {
  const SetLock lock{LW_SHARED};
  while (!notes.empty()) {
    const auto last = std::prev(notes.end());
    const auto known = set->find(key_of(last->first));
    if (known == set->end()) return;
    std::atomic_ref{known->second.rows}.fetch_add(last->second, std::memory_order_relaxed);
    notes.erase(last);
  }
}

// Runs after the commit, so it must not fail.
void publish() {
  if (!notes.empty()) count_known_dates();
  if (!notes.empty()) {
    const TimestampTz now = GetCurrentTransactionStopTimestamp();
    const SetLock lock{LW_EXCLUSIVE};
    for (const auto& [what, rows] : notes) {
      const Key key = key_of(what);
      const auto place = set->lower_bound(key);
      if (place != set->end() && place->first == key) {
        place->second.rows += rows;
      } else if (set->size() < capacity()) {
        set->emplace_hint(place, key, Touch{now, rows});
        noted.dates = true;
      } else {
        noted.overflow = true;
      }
    }
  }
  if (noted.any()) post(noted);
}

void forget_notes() {
  notes.clear();
  noted = {};
}

void at_transaction(XactEvent event, void* /*argument*/) {
  if (event == XACT_EVENT_COMMIT) has_committed = true;
  if (event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE) forget_notes();
}

// Publishing waits for this callback.  At XACT_EVENT_COMMIT the server has not yet sent the
// transaction's cache invalidations, so a scheduler woken then could read the old configuration.
// By now it has sent them, and has released the locks that would block a run.
void at_release(ResourceReleasePhase phase, bool /*is_commit*/, bool /*is_top_level*/,
                void* /*argument*/) {
  if (phase != RESOURCE_RELEASE_AFTER_LOCKS || !std::exchange(has_committed, false)) return;
  publish();
  forget_notes();
}

void at_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId /*parent*/,
                       void* /*argument*/) {
  if (event != SUBXACT_EVENT_ABORT_SUB) return;
  notes.erase(notes.lower_bound(std::tuple{id, kFirstId, kOpenStart}), notes.end());
}

}  // namespace

void request_set() {
  RequestAddinShmemSpace(shared_size());
  RequestNamedLWLockTranche(kSetName, 1);
}

void attach_set() {
  bool found = false;
  auto* memory = static_cast<char*>(ShmemInitStruct(kSetName, shared_size(), &found));
  set = reinterpret_cast<Set*>(memory);
  set_lock = &GetNamedLWLockTranche(kSetName)->lock;
  if (found) return;
  new (memory) Set{FixedBlock<Entry>{memory + MAXALIGN(sizeof(Set))}};
  set->reserve(capacity());
}

void watch_transactions() {
  RegisterXactCallback(at_transaction, nullptr);
  RegisterSubXactCallback(at_subtransaction, nullptr);
  RegisterResourceReleaseCallback(at_release, nullptr);
}

void note_touched(TableId source, BusinessDate date, std::int64_t rows) {
  if (!is_shared()) return;
  const std::tuple key{GetCurrentSubTransactionId(), source, date.value_or(kOpenStart)};
  if (notes.size() < capacity() || notes.contains(key)) {
    notes[key] += rows;
  } else {
    noted.overflow = true;
  }
}

void note_schedule_change() { noted.schedule = is_shared(); }

std::vector<TableId> touched_sources() {
  std::vector<TableId> sources;
  for (const auto& [key, touch] : copy_entries()) {
    const auto source = std::get<TableId>(key);
    if (sources.empty() || sources.back() != source) sources.push_back(source);
  }
  return sources;
}

bool clear_touched(Oid database, std::optional<TableId> source) {
  const SetLock lock{LW_EXCLUSIVE};
  const auto [first, last] = entries_of(database, source);
  const bool any = first != last;
  set->erase(first, last);
  return any;
}

SQL_FUNCTION(touched_set) {
  const pg::RowWriter rows = call.rows();
  if (!is_shared()) return pg::kVoid;
  for (const auto& [key, touch] : copy_entries()) {
    const auto day = std::get<Day>(key);
    rows.add(std::get<TableId>(key), is_finite(day) ? BusinessDate{day} : std::nullopt,
             pg::Instant{touch.first_at}, touch.rows);
  }
  return pg::kVoid;
}

}  // namespace late_arrival::shmem
