#include "delta/posting.hpp"

#include <algorithm>

namespace late_arrival::delta {
namespace {

// A term is a group's place, what the term is, and the group, packed.
std::vector<pg::Column> term_columns() {
  return {{"place", INT8OID}, {"term", INT4OID}, {"group", BYTEAOID}};
}

Place place_in(const TupleTableSlot* term) { return DatumGetInt64(term->tts_values[0]); }
std::string_view row_in(const TupleTableSlot* term) { return pg::text_in(term->tts_values[2]); }

}  // namespace

// One of the groups at a place, while its terms are applied.
struct Posting::Group {
  // Empty if it is new.
  std::string_view stored;
  pg::RowValues values;
  bool is_touched = false;
  bool is_settled = true;
  std::optional<pg::RowValues> recomputed = {};
};

Posting::Posting(const mart::MartPlan& plan, const Part& part, const pg::HeldSnapshot& snapshot)
    : part_{part},
      snapshot_{snapshot},
      keys_{part.subtotals, part.date, plan.shape().zone()},
      arithmetic_{part.subtotals},
      store_{plan.mart().id, part.number, snapshot},
      old_groups_{part.name, part.subtotals.columns()},
      new_groups_{part.name, old_groups_.columns()} {}

void Posting::apply(const Approach& approach, const DateSet& kept) {
  forget_changes();
  recomputed_groups_ = 0;
  store_.discard(approach.rebuilt);
  if (!approach.copies.empty()) post_changes(approach, kept.without(approach.rebuilt));
  rebuild(approach.rebuilt.intersection(kept));
}

void Posting::forget_changes() {
  store_.forget_changes();
  old_groups_.clear();
  new_groups_.clear();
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

std::array<pg::Value, 3> Posting::term_for(const pg::RowValues& group, Term term) {
  return {pg::to_value(keys_.place_of(group)), pg::to_value(term), pg::bytea_of(packed(group))};
}

void Posting::post_changes(const Approach& approach, const DateSet& dates) {
  const pg::NamedRows terms{"terms", term_columns()};
  part_.layer.select_changes(approach, snapshot_, [&](Side side, TupleTableSlot& row) {
    const pg::RowValues group = pg::values_of(row);
    if (!dates.contains(keys_.date_of(group)) || arithmetic_.is_empty(group)) return;
    terms.add_row(term_for(group, static_cast<Term>(side)));
  });
  GroupFilter unsettled{part_.subtotals, keys_};
  post(terms, &unsettled);
  if (terms.size() > 0) pg::report_shortcut("posted to groups");
  recomputed_groups_ = unsettled.size();
  if (unsettled.size() == 0) return;

  // The same groups will be unsettled again, and this time their terms say what they are.
  Query* query = part_.layer.restricted_to(unsettled.dates());
  unsettled.apply_to(query);
  pg::run_select(query, snapshot_.get(), [&](TupleTableSlot& row) {
    const pg::RowValues group = pg::values_of(row);
    if (unsettled.dates().contains(keys_.date_of(group)))
      terms.add_row(term_for(group, Term::recomputed));
  });
  forget_changes();
  post(terms, nullptr);
  pg::report_shortcut("recomputed groups");
}

// Goes through the terms and the stored groups side by side, in order of place.
void Posting::post(const pg::NamedRows& terms, GroupFilter* unsettled) {
  pg::Sorter sorted{term_columns(), {0}};
  terms.for_each([&](TupleTableSlot& term) { sorted.add(pg::values_of(term)); });
  GroupStore::Finder finder{store_};
  const pg::ScratchContext scratch;
  std::vector<Group> groups;
  std::vector<std::pair<Term, std::string>> terms_here;

  for (const TupleTableSlot* term = sorted.next(); term != nullptr;) {
    const Bucket bucket = finder.bucket_for(place_in(term));
    const std::vector<PackedGroup> stored = bucket.groups();
    auto next = stored.begin();
    GroupStore::Filler filler{store_, bucket};
    while (term != nullptr && place_in(term) <= bucket.last_place) {
      const pg::ContextSwitch per_place = scratch.fresh();
      const Place place = place_in(term);
      terms_here.clear();
      for (; term != nullptr && place_in(term) == place; term = sorted.next())
        terms_here.emplace_back(pg::from_value<Term>(pg::value_of(*term, 1)), row_in(term));

      groups.clear();
      for (; next != stored.end() && next->hash < hash_at(place); ++next) filler.add(*next);
      for (; next != stored.end() && next->hash == hash_at(place); ++next)
        groups.push_back({next->row, unpacked(next->row)});
      apply_terms(groups, terms_here);
      for (Group& group : groups) conclude(group, hash_at(place), filler, unsettled);
    }
    for (; next != stored.end(); ++next) filler.add(*next);
    filler.finish();
  }
}

void Posting::apply_terms(std::vector<Group>& groups,
                          std::vector<std::pair<Term, std::string>>& terms) {
  std::ranges::stable_sort(terms, {}, &std::pair<Term, std::string>::first);
  for (const auto& [term, row] : terms) {
    pg::check_for_interrupts();
    pg::RowValues values = unpacked(row);
    const auto group = std::ranges::find_if(
        groups, [&](const Group& candidate) { return keys_.are_equal(candidate.values, values); });
    if (term == Term::recomputed) {
      if (group != groups.end()) group->recomputed = std::move(values);
    } else if (group == groups.end()) {
      groups.push_back({{}, std::move(values), true, term == Term::added});
    } else {
      group->is_touched = true;
      const bool is_amendment = term == Term::amended_to || term == Term::amended_from;
      const bool is_exact = term <= Term::amended_to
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
  if (now != nullptr) new_groups_.add_row(*now);
  if (!group.stored.empty()) old_groups_.add_row(unpacked(group.stored));
}

void Posting::rebuild(const DateSet& dates) {
  if (dates.empty()) return;
  pg::Sorter sorted{term_columns(), {0}};
  pg::run_select(part_.layer.restricted_to(dates), snapshot_.get(), [&](TupleTableSlot& row) {
    const pg::RowValues group = pg::values_of(row);
    if (dates.contains(keys_.date_of(group))) sorted.add(term_for(group, Term::recomputed));
  });
  for (const TupleTableSlot* term = sorted.next(); term != nullptr;) {
    const Bucket day{end_of_day(place_in(term))};
    GroupStore::Filler filler{store_, day};
    for (; term != nullptr && place_in(term) <= day.last_place; term = sorted.next())
      filler.add({hash_at(place_in(term)), row_in(term)});
    filler.finish();
  }
}

void Posting::add_groups_on(const DateSet& dates, const pg::NamedRows& groups) {
  pg::RowValues values(part_.subtotals.columns().size());
  store_.for_each_group(dates, [&](std::string_view row) {
    part_.format.unpack(row, values);
    groups.add_row(values);
  });
}

}  // namespace late_arrival::delta
