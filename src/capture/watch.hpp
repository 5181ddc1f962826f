// The capture module records each write to a source in the journal, in the writer's own
// transaction.
//
// For example, on 20 May one statement inserts two sales for 12 March, of 3,400 and 100.  A row
// trigger classifies each as late, counts it, and copies the columns that marts read.  When the
// statement ends, the journal gets one mark: "sales, 12 March, late, 2 rows", with both copies.  A
// run later corrects the mart from those copies.
//
//   watch             installs and checks the triggers (this file)
//   rows              what the row triggers do for each row
//   triggers          the triggers for TRUNCATE, and the one that fills in class and lag columns
//   layout            where a table has its dates and copied columns, and how a row is classified
//   batch, tally      a statement's counts and copies, in memory until they become marks
//   late_rows         whole copies of late rows, for the view of that name
//   late_batch        the stored format of those copies
//   revisions         what updates and deletes do to the figures, for the forecast
//   classified        classify(), classified(), and counting the rows that predate track()
//   partitions        the stored list of a table's partitions, and the dates that each can hold
//   sound_partitions  checking those partitions without locking them
//   attached_rows     copies of the rows that ATTACH PARTITION brings
//   rebuilt_rows      copies of the rows in which a replacement table differs from the old one
//   poll, watermark   sources without triggers, whose changes are found by their time stamps
//   remote            polled sources on another server
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/partitions.hpp"
#include "catalog/marts.hpp"
#include "catalog/sources.hpp"
#include "pg/trigger.hpp"

namespace late_arrival::capture {

// The triggers on one table and its partitions.  On a source they capture writes.  On a mart there
// is one, which refuses writes by anyone but a run.
class Watch {
 public:
  explicit Watch(const catalog::Source& source);
  explicit Watch(const catalog::Mart& mart);

  // Replaces the triggers on the table and its partitions.  Blocks writers until commit.
  void install() const;
  // Whether the triggers are those of version 0.1.0, which still work but cost more.
  [[nodiscard]] bool is_outdated() const;
  // Replaces outdated triggers, unless that would mean waiting for a writer.
  void renew_if_idle() const;
  // Drops our triggers from `table`, and forgets the stored partitions of `id`. The table may be
  // one that has been replaced, and so has lost that id.
  static void remove(TableId id, Oid table);

  // A sentence that says why writes may be escaping capture, such as a disabled trigger.  Nothing
  // if all is well.
  [[nodiscard]] std::optional<std::string> fault() const;
  // Whether mend() has something to do.
  [[nodiscard]] bool has_drifted() const;
  // Whether there is neither a fault nor anything to mend.
  [[nodiscard]] bool is_sound() const;
  // Repairs what it safely can: it follows partitions that were attached or detached, and sets
  // triggers that do not fire during replication back to ENABLE ALWAYS.  It marks the dates that
  // may have changed unseen.  Returns the fault that remains, if any.
  std::optional<std::string> mend() const;  // NOLINT(*-use-nodiscard)
  // The part of mend() that deals with partitions.  It locks only those that were attached or
  // detached.  `attached` is the table that the current command has attached, if any.
  void follow_partitions(Oid attached = InvalidOid) const;

  // Marks those dates of the watched table as changed, without copies.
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

  // How the table differs from what was installed.
  struct Drift {
    std::vector<Oid> added;
    std::vector<StoredPartition> removed;
    // Triggers that are enabled, but not for replicated writes, each with its table.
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

// Whether a dimension has the trigger that marks and copies its rows on this event.  A dimension
// that version 0.1.0 tracked lacks it until its triggers are renewed.
bool copies_members(const TriggerData& event);

// Fails if the table, or one below it, can change without firing a trigger of ours.
void require_watchable(Oid table);
// Fails if writes could reach the table without firing its statement triggers.
void require_guardable(Oid table);
// Like require_guardable(), for a dimension, which must not be partitioned either.
void require_standalone(Oid table);

}  // namespace late_arrival::capture
