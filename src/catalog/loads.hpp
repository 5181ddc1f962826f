// What is remembered about a table that feeds or snapshots load.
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

// Gives false if a later snapshot has been applied.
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
  // The columns that it left as they were, and the version that each of them is from.  Nothing if
  // it was loaded as a whole row.
  std::optional<ByColumn> older_columns = {};

  bool operator==(const KeyState&) const = default;
};

// Reads and writes the stored states of a pull's keys, in one statement each.  Keys are texts.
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
// For when a feed's positions come to mean something else.
void forget_positions(TableId target);
// For when the target's keys come to mean something else.
void forget_versions(TableId target);

void forget(TableId target);

}  // namespace late_arrival::catalog::loads
