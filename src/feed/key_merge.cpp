#include "feed/key_merge.hpp"

namespace late_arrival::feed {
namespace {

Likeness likeness_at(const Change& change, std::size_t column) {
  return Likeness{change.likenesses[column]};
}

// Someone else may have written a newer row to the target, with a snapshot for example.
KeyState held_state(const RecentChanges& changes, const std::optional<KeyState>& stored,
                    const std::optional<Version>& shown) {
  if (!shown) return stored.value_or(KeyState{});
  const bool is_outdated =
      !stored || (stored->newest.time != shown->time && changes.is_stale(stored->newest, *shown));
  return is_outdated ? KeyState{*shown} : *stored;
}

}  // namespace

KeyMerge::KeyMerge(const catalog::FeedConfig& config, const Mapping& mapping,
                   const RecentChanges& changes, std::optional<KeyState> stored,
                   const Change& newest)
    : config_{config},
      mapping_{mapping},
      changes_{changes},
      stored_{std::move(stored)},
      held_{held_state(changes, stored_, newest.shown)},
      is_in_target_{newest.is_in_target},
      advances_{!newest.is_behind_target && !changes.is_stale(newest.version, held_.newest)},
      is_voided_{advances_ ? newest.is_void : !is_in_target_},
      newest_{advances_ ? successor(held_.newest, newest.version) : held_.newest},
      modified_{newest.modified},
      values_(newest.values.size()) {
  const bool takes_whole_row = !config.is_partial && advances_ && !is_voided_;
  for (std::size_t i = 0; i < (takes_whole_row ? values_.size() : mapping.key_size()); ++i)
    values_[i] = pg::copy_of(newest.values[i]);
  if (!config.is_partial) {
    differs_ = takes_whole_row && likeness_at(newest, 0) == Likeness::different;
    return;
  }
  is_set_.resize(values_.size());
  versions_.resize(values_.size());
  add_older(newest);
}

// The version to store when `version` replaces `held`. If the times are equal and this feed has no
// sequence, keep the position that another feed of the target has stored.
const Version& KeyMerge::successor(const Version& held, const Version& version) const {
  return !config_.sequence && version.time == held.time ? held : version;
}

bool KeyMerge::has_own_version(const std::string& column) const {
  return held_.older_columns && held_.older_columns->contains(column);
}

const Version& KeyMerge::held_version_of(const std::string& column) const {
  return has_own_version(column) ? held_.older_columns->at(column) : held_.newest;
}

// Lets any change, however old, fill the columns that no change has ever set.  A column that is
// NULL in the target and has no version of its own is one of those: it was added to the target
// later.  So is a NULL of this very change, if the change was first loaded as a whole row.
void KeyMerge::open_unset_columns(const Change& change) {
  if (!is_in_target_) return;
  if (!held_.older_columns) {
    if (change.is_void || change.version.time != held_.newest.time) return;
    held_.older_columns.emplace();
  }
  for (std::size_t i = mapping_.key_size(); i < values_.size(); ++i) {
    if (likeness_at(change, i) == Likeness::target_is_null)
      held_.older_columns->try_emplace(mapping_.columns()[i].to.name);
  }
}

void KeyMerge::add_older(const Change& change) {
  if (is_voided_) return;
  open_unset_columns(change);
  for (std::size_t i = mapping_.key_size(); i < values_.size(); ++i) {
    if (versions_[i] || (change.values[i].is_null && !change.is_void)) continue;
    const LoadedColumn& column = mapping_.columns()[i];
    const Version& held = held_version_of(column.to.name);
    if (changes_.is_stale(change.version, held) ||
        (change.is_behind_target && !has_own_version(column.to.name))) {
      versions_[i] = held;
      continue;
    }

    versions_[i] = successor(held, change.version);
    if (!change.is_void) values_[i] = pg::copy_of(change.values[i]);
    const Likeness unchanged = change.is_void ? Likeness::target_is_null : Likeness::same;
    is_set_[i] = column.is_updated && likeness_at(change, i) != unchanged;
    if (is_set_[i] && !std::exchange(differs_, true)) modified_ = change.modified;
  }
}

Action KeyMerge::action() const {
  if (is_voided_) return is_in_target_ ? Action::remove : Action::none;
  if (!is_in_target_) return Action::insert;
  return differs_ ? Action::update : Action::none;
}

std::optional<KeyState> KeyMerge::state_to_store() const {
  const bool merges_columns = config_.is_partial && !is_voided_;
  if (!advances_ && !merges_columns) return std::nullopt;
  KeyState state{newest_};
  if (merges_columns) {
    KeyState::ByColumn& older = state.older_columns.emplace();
    for (std::size_t i = mapping_.key_size(); i < values_.size(); ++i) {
      const std::string& name = mapping_.columns()[i].to.name;
      const Version version = versions_[i].value_or(held_version_of(name));
      if (version != newest_ || values_[i].is_null) older[name] = version;
    }
    // Keep the versions of the columns that this origin lacks.  Another feed of the target may load
    // them.
    for (const pg::TableColumn& column : mapping_.lacking())
      older[column.name] = held_version_of(column.name);
  }

  const bool is_needed =
      is_voided_ || config_.is_partial || config_.sequence || !changes_.target_shows_time();
  if (stored_ ? state == *stored_ : !is_needed) return std::nullopt;
  return state;
}

}  // namespace late_arrival::feed
