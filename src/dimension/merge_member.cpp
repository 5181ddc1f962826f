#include "dimension/merge_member.hpp"

#include <algorithm>
#include <map>

#include "pg/json.hpp"

namespace late_arrival::dimension {
namespace {

// Returns the change whose type 1 values all versions take: the latest one that is not a delete.
// Returns null if there is none, or if the member's stored rows reflect a later change.
const MemberRow* latest_word(const std::vector<const MemberRow*>& stored,
                             const std::vector<MemberRow>& changes,
                             const std::vector<versions::Sighting>& sightings) {
  const auto change = std::find_if(changes.rbegin(), changes.rend(),
                                   [](const MemberRow& row) { return !row.is_deleted; });
  if (change == changes.rend()) return nullptr;
  const bool is_outdated =
      std::ranges::any_of(stored, [&](const MemberRow* row) { return row->from > change->from; }) ||
      std::ranges::any_of(sightings, [&](versions::Sighting seen) {
        return !seen.is_deleted && seen.at > change->from;
      });
  return is_outdated && !stored.empty() ? nullptr : &*change;
}

bool is_unchanged(const PlannedRow& row) {
  const MemberRow* old = row.replaces;
  return old != nullptr && !old->is_placeholder && old->from == row.from && old->to == row.to &&
         is_alike(old->versioned, row.versioned_from->versioned) &&
         is_alike(old->overwritten, row.overwritten_from->overwritten);
}

// Numbers each distinct set of versioned attributes, and remembers a row that has it.
class Numbering {
 public:
  versions::Attributes of(const MemberRow& row) {
    const auto [entry, is_new] = numbers_.emplace(row.versioned, rows_.size());
    if (is_new) rows_.push_back(&row);
    return entry->second;
  }
  [[nodiscard]] const MemberRow* row(versions::Attributes number) const { return rows_[number]; }

 private:
  std::map<pg::Value, versions::Attributes, pg::JsonLess> numbers_;
  std::vector<const MemberRow*> rows_;
};

}  // namespace

bool is_alike(pg::Value left, pg::Value right) {
  return !pg::JsonLess{}(left, right) && !pg::JsonLess{}(right, left);
}

MemberPlan plan_versions(const std::vector<MemberRow>& stored,
                         const std::vector<MemberRow>& changes,
                         const std::vector<versions::Sighting>& sightings, MergeCounts& counts) {
  Numbering numbering;
  const MemberRow* placeholder = nullptr;
  std::vector<const MemberRow*> real;
  std::vector<versions::Version> history;
  for (const MemberRow& row : stored) {
    if (row.is_placeholder) {
      placeholder = &row;
    } else {
      // Plain SQL may have added this version without ending the one before.
      if (!history.empty())
        history.back().to = std::min(history.back().to.value_or(row.from), row.from);
      real.push_back(&row);
      history.push_back({row.from, row.to, numbering.of(row)});
    }
  }
  std::vector<versions::Change> events;
  events.reserve(changes.size());
  for (const MemberRow& row : changes) {
    events.push_back({row.from, row.is_deleted ? std::nullopt : std::optional{numbering.of(row)}});
  }

  const versions::Revision revision = versions::revise(history, sightings, events);
  const MemberRow* word = latest_word(real, changes, sightings);
  const bool rewrites_all = word != nullptr && std::ranges::any_of(real, [&](const MemberRow* row) {
                              return !is_alike(row->overwritten, word->overwritten);
                            });

  MemberPlan plan{{}, revision.sightings};
  std::map<versions::Time, const MemberRow*> begun;  // the new versions, with any placeholder used
  const MemberRow* neighbour = real.empty() ? placeholder : real.front();
  for (const auto& [version, position] : revision.history) {
    const MemberRow* replaces = position ? real[*position] : std::exchange(placeholder, nullptr);
    if (position) neighbour = replaces;
    if (!position) begun.emplace(version.from, replaces);
    const PlannedRow row{replaces,
                         version.from,
                         version.to,
                         numbering.row(version.attributes),
                         word != nullptr || real.empty() ? word : real.back(),
                         neighbour};
    if (!is_unchanged(row)) plan.rows.push_back(row);
  }

  for (std::size_t i = 0; i < events.size(); ++i) {
    const auto version = begun.find(events[i].at);
    if (version != begun.end()) {
      ++(version->second != nullptr ? counts.resolved : counts.inserted);
      continue;
    }
    const bool repeats_last = i > 0 && events[i - 1].attributes == events[i].attributes &&
                              std::ranges::none_of(history, [&](const versions::Version& old) {
                                return events[i - 1].at < old.from && old.from <= events[i].at;
                              });
    const bool is_news =
        !repeats_last && versions::attributes_at(history, events[i].at) != events[i].attributes;
    ++(is_news || (rewrites_all && &changes[i] == word) ? counts.updated : counts.unchanged);
  }
  return plan;
}

MemberPlan plan_overwrite(const std::vector<MemberRow>& stored,
                          const std::vector<MemberRow>& changes,
                          const std::vector<versions::Sighting>& sightings, MergeCounts& counts) {
  counts.unchanged += std::ssize(changes) - 1;
  const MemberRow* old = stored.empty() ? nullptr : &stored.front();
  const MemberRow& word = changes.back();
  const bool is_real = old != nullptr && !old->is_placeholder;
  if (is_real && !sightings.empty() && sightings.back().at > word.from) {
    ++counts.unchanged;
    return {};
  }

  MemberPlan plan{{}, {{word.from, false}}};
  if (is_real && is_alike(old->overwritten, word.overwritten)) {
    ++counts.unchanged;
    return plan;
  }
  ++(old == nullptr ? counts.inserted : is_real ? counts.updated : counts.resolved);
  plan.rows.push_back({old, 0, {}, &word, &word, old});
  return plan;
}

}  // namespace late_arrival::dimension
