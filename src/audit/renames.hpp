// Reading old records under today's names.
//
// The audit is never rewritten.  A renaming is a run of its own, whose details have "renames":
//
//   {"amt": "revenue"}               the column amt became revenue
//   {"status": {"paid": "settled"}}  a label of the column's enum type changed
//
// Whoever reads a record applies the renamings that came after it.
#pragma once

#include <vector>

#include "core/ids.hpp"
#include "pg/json.hpp"
#include "pg/session.hpp"

namespace late_arrival::audit {

// A column may take the name of a dropped one.  That one's figure stays where the row had no other.
void rename_members(pg::JsonMembers& members, pg::Value renames);

class Renames {
 public:
  Renames(TableId mart, const pg::HeldSnapshot& snapshot);

  // For members that a run recorded.
  void bring_up_to_date(pg::JsonMembers& members, RunId recorded_by) const;
  // Whether any came after that run.
  [[nodiscard]] bool has_any_after(RunId run) const {
    return !steps_.empty() && steps_.back().first > run;
  }
  [[nodiscard]] bool has(std::string_view old_name, std::string_view new_name) const;

 private:
  std::vector<std::pair<RunId, pg::Value>> steps_;
};

}  // namespace late_arrival::audit
