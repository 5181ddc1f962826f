// Decides what the changes of one key do to its row in the target.
//
// Normally each change is a whole row.  The newest change wins, unless an even newer one was loaded
// by an earlier pull.  With nulls => 'keep', changes are "partial": a NULL leaves the column as it
// is.  The same rule then applies to each column on its own, and a void counts as a change that
// sets every column to NULL.  So the result does not depend on which pull brings which change, or
// how often.  Here three partial changes arrive out of order:
//
//     time  change             the row, and the time that each value is from
//     1     day 12, amount 10  day 12 (1), amount 10 (1)
//     3     amount 30          day 12 (1), amount 30 (3)
//     2     day 13, amount 20  day 13 (2), amount 30 (3)
#pragma once

#include <optional>
#include <vector>

#include "feed/recent_changes.hpp"

namespace late_arrival::feed {

using catalog::loads::KeyState;

enum class Action : std::uint8_t { insert, update, remove, none };

// Merges the changes of one key.  The values that it keeps are copied into the current memory
// context.
class KeyMerge {
 public:
  KeyMerge(const catalog::FeedConfig& config, const Mapping& mapping, const RecentChanges& changes,
           std::optional<KeyState> stored, const Change& newest);
  // For partial changes: adds the key's other changes, from newer to older.
  void add_older(const Change& change);

  [[nodiscard]] Action action() const;
  [[nodiscard]] const pg::RowValues& values() const { return values_; }
  // Which of the values replace the target's, if changes are partial.
  [[nodiscard]] const std::vector<bool>& is_set() const { return is_set_; }
  // The time of the newest change that makes a difference.
  [[nodiscard]] NullableDatum modified() const { return modified_; }
  // The state to remember for this key.  Nullopt if the stored state is still right, or if none is
  // needed because the target's own copy of the modification time says the same.
  [[nodiscard]] std::optional<KeyState> state_to_store() const;

 private:
  void open_unset_columns(const Change& change);
  [[nodiscard]] bool has_own_version(const std::string& column) const;
  [[nodiscard]] const Version& held_version_of(const std::string& column) const;
  [[nodiscard]] const Version& successor(const Version& held, const Version& version) const;

  const catalog::FeedConfig& config_;
  const Mapping& mapping_;
  const RecentChanges& changes_;
  std::optional<KeyState> stored_;
  // The version that is already loaded, according to the stored state or to the target's row,
  // whichever is newer.
  KeyState held_;
  bool is_in_target_;
  // Whether the newest change is not stale, and so decides whether there is a row.
  bool advances_;
  bool is_voided_;
  Version newest_;
  bool differs_ = false;
  NullableDatum modified_;
  pg::RowValues values_;
  std::vector<bool> is_set_;
  // For each column, the version that its value ends up being from.  Nullopt until some change has
  // a value for the column.
  std::vector<std::optional<Version>> versions_;
};

}  // namespace late_arrival::feed
