// The state of marts, for the views and the metrics.
//
// A mart's state depends on the marts under it: their pending dates will become its own, and if one
// of them is broken, so is it.  A survey looks at each mart once, however many others read it, and
// lasts for one statement.  It does not hang on a locked table.  If a lock keeps it from analysing
// a mart, it reports what the journal alone says.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "mart/plan.hpp"
#include "pg/function.hpp"

namespace late_arrival::run {

using FirstTouches = std::map<BusinessDate, pg::Instant>;

struct MartStatus {
  // Each pending date, with the time of its first write.  A mark for an unbounded range is shown as
  // the dates in that range that the table has, or as one NULL date if it has none.
  FirstTouches pending;
  std::optional<std::string> problem;
  bool is_locked = false;
};

class Survey {
 public:
  // `patience` is how many milliseconds it waits for a lock.  After one timeout it waits for no
  // more.
  explicit Survey(int patience) : patience_{patience} {}
  // The survey that a view's function shares among its calls, of which there is one for each mart.
  static Survey& of(pg::Call& call);

  // Calls `with_plan` too, unless the mart is locked or cannot be analysed.
  MartStatus status_of(const catalog::Mart& mart,
                       const std::function<void(const mart::MartPlan&)>& with_plan = {});
  // Runs `body`. Returns false if it gave up waiting for a lock.
  bool unless_locked(const std::function<void()>& body);

 private:
  // A pending mark, named by the mart that it is for and its place among that mart's marks.
  using MarkKey = std::pair<TableId, std::size_t>;
  struct Cause {
    DateSet dates;
    pg::Instant first_written_at{};
  };
  using Causes = std::map<MarkKey, Cause>;

  struct Findings {
    // Its own pending marks, and those that have yet to come up from the marts under it.
    Causes causes;
    MartStatus status;
  };

  const Findings& look_at(const catalog::Mart& mart,
                          const std::function<void(const mart::MartPlan&)>& with_plan);
  [[nodiscard]] Causes causes_by_plan(const mart::MartPlan& plan) const;
  [[nodiscard]] Causes causes_by_journal(TableId mart) const;

  int patience_;
  std::map<TableId, Findings> findings_;
};

}  // namespace late_arrival::run
