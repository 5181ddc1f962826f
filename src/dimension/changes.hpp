// What a write to a dimension sets off: the list of placeholders, and repointing.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "dimension/table.hpp"

namespace late_arrival::dimension {

// The text of JSON objects, up to a limit past which they stand for every member.
class MemberList {
 public:
  void add(pg::Value object);
  [[nodiscard]] bool empty() const { return !is_all_ && objects_.empty(); }
  // As a JSON array, or nothing for every member.
  [[nodiscard]] std::optional<std::string> json() const;

 private:
  std::set<std::string> objects_;
  bool is_all_ = false;
};

// While it is set, triggers add the members whose facts need repointing to it, and leave the
// repointing to whoever set it.
struct Deferral {
  TableId dimension;
  MemberList members;
};
inline Deferral* deferral = nullptr;

// Set while a placeholder gives way to a row and no fact moves on its account: it is filled and is
// its member's only row, or the row that replaces it repoints them.  Looking for one would read the
// facts once for each inserted row.
inline std::optional<TableId> placeholder_giving_way;

// Closes the entry of the member's placeholder, if it has one.
void note_resolved(const Table& table, TupleTableSlot* row);

// Lists the placeholders that the table has now, and closes the entries of those that it has not.
void list_placeholders(const Table& table);

}  // namespace late_arrival::dimension
