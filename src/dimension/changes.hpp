// The AFTER trigger on a dimension.  It keeps the list of placeholders (the view inferred_members)
// up to date, and repoints the facts of each member whose keys or versions the write changed.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "dimension/table.hpp"

namespace late_arrival::dimension {

// The members whose facts need repointing, each as the JSON text of its keys.  Once there are too
// many to list, the list stands for all members.
class MemberList {
 public:
  void add(pg::Value object);
  [[nodiscard]] bool empty() const { return !is_all_ && objects_.empty(); }
  // Returns a JSON array, or nullopt if the list stands for all members.
  [[nodiscard]] std::optional<std::string> json() const;

 private:
  std::set<std::string> objects_;
  bool is_all_ = false;
};

// While `deferral` is set, the trigger adds members to it and repoints nothing.  merge_dimension()
// uses this to repoint once, after all of its statements.
struct Deferral {
  TableId dimension;
  MemberList members;
};
inline Deferral* deferral = nullptr;

// Set to a dimension while one of its placeholders is written in a way that needs no repointing.
// Either the placeholder is filled and is its member's only row, or it is deleted for a replicated
// row whose own write repoints the facts.  Without this, the trigger would search the fact table
// once for each inserted row.
inline std::optional<TableId> placeholder_giving_way;

// Marks the row's member as resolved in the list of placeholders, if it is listed.
void note_resolved(const Table& table, TupleTableSlot* row);

// Brings the list of placeholders into line with the table: adds the placeholders that the table
// has, and marks all other entries as resolved.
void list_placeholders(const Table& table);

}  // namespace late_arrival::dimension
