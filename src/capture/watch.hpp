// The triggers that keep a table under watch: those that capture a source's writes, and the one
// that refuses writes to a mart.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/partitions.hpp"
#include "catalog/marts.hpp"
#include "catalog/sources.hpp"
#include "pg/trigger.hpp"

namespace late_arrival::capture {

class Watch {
 public:
  explicit Watch(const catalog::Source& source);
  explicit Watch(const catalog::Mart& mart);

  // Replaces the triggers on the table and its partitions.  Blocks writers until commit.
  void install() const;
  // Whether the triggers are those of version 0.1.0, which still work but cost more.
  [[nodiscard]] bool is_outdated() const;
  // Replaces such triggers, unless that would mean waiting for a writer.
  void renew_if_idle() const;
  // Takes the triggers off a table, which need not be the watched one any more.
  static void remove(TableId id, Oid table);

  // Why changes may be going unseen, if they may.
  [[nodiscard]] std::optional<std::string> fault() const;
  // Whether mend() has something to do.
  [[nodiscard]] bool has_drifted() const;
  // Whether there is neither a fault nor anything to mend.
  [[nodiscard]] bool is_sound() const;
  // Follows partitions that came or went, and triggers that were enabled for the origin role
  // alone.  Marks the dates that may have changed meanwhile.  Gives the fault that remains.
  std::optional<std::string> mend() const;  // NOLINT(*-use-nodiscard)
  // The first part of mend().  It locks no partition but those that came or went.
  // `attached` is the table that the current command has attached, if any.
  void follow_partitions(Oid attached = InvalidOid) const;

  void touch(const DateSet& dates, ChangeKind kind) const;

  static bool is_our_trigger(std::string_view name);

 private:
  struct Trigger {
    const char* name;
    const char* function;
    const char* events;
    // A row trigger is cloned to partitions; a statement trigger is put on each.
    bool per_row;
    std::string condition = {};
    const char* referencing = "";
    // Whether writes are still marked without it.
    bool is_optional = false;
  };

  struct Drift {
    std::vector<Oid> added;
    std::vector<StoredPartition> removed;
    std::vector<std::pair<Oid, const char*>> origin_only;
    std::optional<std::string> fault;

    [[nodiscard]] bool can_be_mended() const {
      return !added.empty() || !removed.empty() || !origin_only.empty();
    }
  };

  [[nodiscard]] Drift compare_partitions() const;
  [[nodiscard]] bool are_partitions_sound() const;
  [[nodiscard]] Drift inspect() const;
  void follow_partitions(const Drift& drift, Oid attached) const;
  void inspect_triggers(const pg::OpenTable& table, bool is_new, Drift& drift) const;
  void create_triggers(Oid table) const;
  [[nodiscard]] DateSet dates_of(const pg::OpenTable& partition) const;

  TableId id_;
  Oid table_;
  std::optional<catalog::Source> source_;
  std::vector<Trigger> triggers_;
};

// Whether a dimension has the trigger that marks and copies its rows on this event.  It has none
// from version 0.1.0 until its triggers are renewed.
bool copies_members(const TriggerData& event);

// Fails if the table, or one below it, can change without firing a trigger of ours.
void require_watchable(Oid table);
// Fails if writes could reach the table without firing its statement triggers.
void require_guardable(Oid table);
// The same for a dimension, which cannot be partitioned either.
void require_standalone(Oid table);

}  // namespace late_arrival::capture
