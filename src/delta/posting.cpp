#include "delta/posting.hpp"

#include <algorithm>

#include "delta/group_search.hpp"

namespace late_arrival::delta {
namespace {

// In the planner's units.
constexpr double kCostOfReadingGroup = 0.02;
constexpr double kCostOfFindingGroup = 0.3;

// An entry is a group's place, what the entry is, and the group, packed.
std::vector<pg::Column> entry_columns() {
  return {{"place", INT8OID}, {"entry", INT4OID}, {"group", BYTEAOID}};
}

Place place_in(const TupleTableSlot* entry) { return DatumGetInt64(entry->tts_values[0]); }
std::string_view row_in(const TupleTableSlot* entry) { return pg::text_in(entry->tts_values[2]); }

}  // namespace

// One of the groups at a place, while its entries are applied.
struct Posting::Group {
  // Empty if it is new.
  std::string_view stored;
  pg::RowValues values;
  bool is_touched = false;
  bool is_settled = true;
  std::optional<pg::RowValues> recomputed = {};
};

Posting::Posting(const Part& part, std::deque<Posting>& all, const pg::HeldSnapshot& snapshot)
    : part_{part},
      all_{all},
      snapshot_{snapshot},
      keys_{part.subtotals, part.date, part.encoding, part.layer.plan().shape().zone()},
      arithmetic_{part.subtotals},
      store_{part.layer.plan().mart().id, part.number, snapshot},
      changes_{pg::describe(part.subtotals.columns())} {}

Approach Posting::apply(const Request& request) {
  Evaluation evaluation{part_.layer, all_, snapshot_};
  Approach taken = take_approach(evaluation, request, [&](const Approach& approach) {
    forget_changes();
    recomputed_groups_ = 0;
    store_.discard(approach.rebuilt);
    return approach.changes.empty() || post_changes(evaluation, approach.changes);
  });
  rebuilt_days_ = taken.rebuilt.intersection(request.kept);
  rebuild(evaluation, rebuilt_days_);
  return taken;
}

void Posting::forget_changes() {
  store_.forget_changes();
  changes_.clear();
  changed_days_ = {};
}

pg::RowValues Posting::unpacked(std::string_view row) const {
  pg::RowValues values(part_.subtotals.columns().size());
  part_.format.unpack(row, values);
  return values;
}

// It lasts until the next call.
std::string_view Posting::packed(const pg::RowValues& group) {
  buffer_.clear();
  part_.format.pack(group, buffer_);
  return pg::view_of(buffer_);
}

std::array<pg::Value, 3> Posting::entry_for(const pg::RowValues& group, Entry entry) {
  return {pg::to_value(keys_.place_of(group)), pg::to_value(entry), pg::bytea_of(packed(group))};
}

bool Posting::post_changes(Evaluation& evaluation, const std::vector<Change>& changes) {
  const pg::NamedRows entries{"entries", entry_columns()};
  const bool is_complete = evaluation.select_changes(changes, [&](Side side, TupleTableSlot& row) {
    const pg::RowValues group = pg::values_of(row);
    if (!arithmetic_.is_empty(group)) entries.add_row(entry_for(group, static_cast<Entry>(side)));
  });
  if (!is_complete) return false;
  GroupFilter unsettled{part_.subtotals, keys_};
  post(entries, &unsettled);
  if (entries.size() > 0) pg::report_shortcut("posted to groups");
  recomputed_groups_ = unsettled.size();
  if (unsettled.size() == 0) return true;

  // Recompute the unsettled groups, and post everything again from the start.  The same groups will
  // be unsettled, but this time each has a `recomputed` entry that gives its value.
  evaluation.select(
      unsettled.dates(),
      [&](TupleTableSlot& row) {
        entries.add_row(entry_for(pg::values_of(row), Entry::recomputed));
      },
      [&](Query* query) { unsettled.apply_to(query); });
  forget_changes();
  post(entries, nullptr);
  pg::report_shortcut("recomputed groups");
  return true;
}

// Goes through the entries and the stored groups side by side, in order of place.
void Posting::post(const pg::NamedRows& entries, GroupFilter* unsettled) {
  pg::Sorter sorted{entry_columns(), {0}};
  entries.for_each([&](TupleTableSlot& entry) { sorted.add(pg::values_of(entry)); });
  GroupStore::Finder finder{store_};
  const pg::ScratchContext scratch;
  std::vector<Group> groups;
  std::vector<std::pair<Entry, std::string>> entries_here;

  for (const TupleTableSlot* entry = sorted.next(); entry != nullptr;) {
    const Bucket bucket = finder.bucket_for(place_in(entry));
    const std::vector<PackedGroup> stored = bucket.groups();
    auto next = stored.begin();
    GroupStore::Filler filler{store_, bucket};
    while (entry != nullptr && place_in(entry) <= bucket.last_place) {
      const pg::ContextSwitch per_place = scratch.fresh();
      const Place place = place_in(entry);
      entries_here.clear();
      for (; entry != nullptr && place_in(entry) == place; entry = sorted.next())
        entries_here.emplace_back(pg::get<Entry>(*entry, 1), row_in(entry));

      groups.clear();
      for (; next != stored.end() && next->hash < hash_at(place); ++next) filler.add(*next);
      for (; next != stored.end() && next->hash == hash_at(place); ++next)
        groups.push_back({next->row, unpacked(next->row)});
      apply_entries(groups, entries_here);
      for (Group& group : groups) conclude(group, hash_at(place), filler, unsettled);
    }
    for (; next != stored.end(); ++next) filler.add(*next);
    filler.finish();
  }
}

void Posting::apply_entries(std::vector<Group>& groups,
                            std::vector<std::pair<Entry, std::string>>& entries) {
  std::ranges::stable_sort(entries, {}, &std::pair<Entry, std::string>::first);
  for (const auto& [entry, row] : entries) {
    pg::check_for_interrupts();
    pg::RowValues values = unpacked(row);
    const auto group = std::ranges::find_if(
        groups, [&](const Group& candidate) { return keys_.are_equal(candidate.values, values); });
    if (entry == Entry::recomputed) {
      if (group != groups.end()) group->recomputed = std::move(values);
    } else if (group == groups.end()) {
      groups.push_back({{}, std::move(values), true, entry == Entry::added});
    } else {
      group->is_touched = true;
      const bool is_amendment = entry == Entry::amended_to || entry == Entry::amended_from;
      const bool is_exact = entry <= Entry::amended_to
                                ? arithmetic_.add(group->values, values, is_amendment)
                                : arithmetic_.subtract(group->values, values, is_amendment);
      group->is_settled = group->is_settled && is_exact;
    }
  }
}

// Puts the group in the bucket as it now is, if it still has rows.
void Posting::conclude(Group& group, std::uint32_t hash, GroupStore::Filler& filler,
                       GroupFilter* unsettled) {
  if (!group.is_touched) return filler.add({hash, group.stored});

  const pg::RowValues* now = &group.values;
  const bool is_empty = arithmetic_.is_empty(group.values);
  if (is_empty && !part_.subtotals.is_grand_total(group.values)) {
    now = nullptr;
  } else if (is_empty || !group.is_settled) {
    if (unsettled != nullptr) return unsettled->add(group.values);
    now = group.recomputed ? &*group.recomputed : nullptr;
  }

  const std::string_view row = now != nullptr ? packed(*now) : "";
  if (now != nullptr) filler.add({hash, row});
  if (row == group.stored) return;
  if (now != nullptr) changes_.add(Side::added, *now);
  if (!group.stored.empty()) changes_.add(Side::removed, unpacked(group.stored));
  if (const BusinessDate day = keys_.date_of(group.values); !changed_days_.contains(day))
    changed_days_.add(day);
}

void Posting::rebuild(const Evaluation& evaluation, const DateSet& dates) {
  if (dates.empty()) return;
  pg::Sorter sorted{entry_columns(), {0}};
  evaluation.select(dates, [&](TupleTableSlot& row) {
    sorted.add(entry_for(pg::values_of(row), Entry::recomputed));
  });
  for (const TupleTableSlot* entry = sorted.next(); entry != nullptr;) {
    const Bucket day{end_of_day(place_in(entry))};
    GroupStore::Filler filler{store_, day};
    for (; entry != nullptr && place_in(entry) <= day.last_place; entry = sorted.next())
      filler.add({hash_at(place_in(entry)), row_in(entry)});
    filler.finish();
  }
}

void Posting::read(const mart::Limits& limits, const pg::NamedRows& groups, mart::Budget& budget) {
  pg::RowValues values(part_.subtotals.columns().size());
  const auto add = [&](std::string_view row) {
    part_.format.unpack(row, values);
    groups.add_row(values);
  };
  const GroupSearch search = search_for(limits, part_, keys_);
  if (search.places) {
    if (budget.spend(kCostOfFindingGroup * static_cast<double>(search.places->size())))
      store_.for_each_group_at(*search.places, add);
  } else if (!search.days.empty() &&
             (!budget.has_limit() || budget.spend(estimate(search.days).cost))) {
    store_.for_each_group(search.days, add);
  }
}

mart::Estimate Posting::estimate(const DateSet& days) const {
  const double rows = Evaluation{part_.layer, all_, snapshot_}.estimate(days).rows;
  return {kCostOfReadingGroup * rows, rows};
}

}  // namespace late_arrival::delta
