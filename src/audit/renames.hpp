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

// Applies one renaming to a row.  The new name may be that of a dropped column, which old rows
// still have.  The renamed column's value then wins, unless it is NULL or missing in this row.
void rename_members(pg::JsonMembers& members, pg::Value renames);

class Renames {
 public:
  Renames(TableId mart, const pg::HeldSnapshot& snapshot);

  // Applies to a row all the renamings that came after the run that recorded it.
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
