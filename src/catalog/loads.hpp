// The state of a table that feeds or snapshots load.  For each key, it records which version was
// loaded last, so that an older version that arrives late does not overwrite a newer one.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/ids.hpp"
#include "pg/sql.hpp"

namespace late_arrival::catalog::loads {

// Waits for other loads of the target, and keeps them out until the transaction ends.  Above
// READ COMMITTED it fails if one has committed that the transaction cannot see.
void take_turn(TableId target);

// Records the time of a snapshot that is being applied.  Gives false if a later one has been
// applied.
bool record_snapshot(TableId target, pg::Instant taken_at);
std::string last_snapshot_time(TableId target);

// Versions of a key are ordered by time, and then by position in the feed's sequence.
struct Version {
  pg::Instant time{DT_NOBEGIN};
  // Empty if there is none.
  std::string position = {};

  bool operator==(const Version&) const = default;
};

// Which version of a key has been loaded.
struct KeyState {
  using ByColumn = std::map<std::string, Version>;

  Version newest;
  // For a partial change: the columns that the newest version did not set, each with the version
  // that did.  Nothing if the newest version was a whole row.
  std::optional<ByColumn> older_columns = {};

  bool operator==(const KeyState&) const = default;
};

// Reads and writes the states of all of a pull's keys, with one statement each way.  Call ask_for()
// for every key, then next() once for each, then set() for those that change, and last write().  A
// key is a text value.
class KeyStates {
 public:
  explicit KeyStates(TableId target);

  void ask_for(pg::Value key) const;
  // The state of each key that was asked for, in turn.  The first call looks them all up.
  std::optional<KeyState> next();

  void set(pg::Value key, const KeyState& state) const;
  void write() const;

 private:
  void look_up();

  TableId target_;
  MemoryContext context_ = CurrentMemoryContext;
  pg::NamedRows asked_;
  pg::NamedRows found_;
  pg::NamedRows changed_;
  std::optional<pg::StoredRows> reader_;
  TupleTableSlot* next_found_ = nullptr;
  std::int64_t next_asked_ = 0;
};

void follow_column(TableId target, const std::string& from, const std::string& to);
// Call it when a feed's sequence changes, so that old positions cannot be compared with new ones.
void forget_positions(TableId target);
// Call it when the stored keys stop identifying the target's rows, as when a feed's key changes.
void forget_versions(TableId target);

void forget(TableId target);

}  // namespace late_arrival::catalog::loads
