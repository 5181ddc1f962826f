// What the changes of one key do to its row in the target.
//
// Where changes are whole rows, the newest wins, unless a newer one has been loaded.  Where they
// are partial, that rule holds for each column alone, and a void is a change that sets every column
// to NULL.  So the result does not depend on which pull brings which change, or how often:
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

// It copies the values that it takes into the current memory context.
class KeyMerge {
 public:
  KeyMerge(const catalog::FeedConfig& config, const Mapping& mapping, const RecentChanges& changes,
           std::optional<KeyState> stored, const Change& newest);
  // Newest first.
  void add_older(const Change& change);

  [[nodiscard]] Action action() const;
  [[nodiscard]] const pg::RowValues& values() const { return values_; }
  // Which of the values replace the target's, if changes are partial.
  [[nodiscard]] const std::vector<bool>& is_set() const { return is_set_; }
  // The time of the newest change that makes a difference.
  [[nodiscard]] NullableDatum modified() const { return modified_; }
  // Nothing if what is stored, or what the target shows, will do.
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
  // What has been loaded, by the stored state or by the target's row, whichever is newer.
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
  // For each column, the version that it ends up with.  Nothing until a change speaks of it.
  std::vector<std::optional<Version>> versions_;
};

}  // namespace late_arrival::feed
