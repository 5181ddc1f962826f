// The state of marts, for the views and the metrics.
//
// A mart's state depends on those of the marts under it: their pending dates will be its own, and
// if one is broken so is it.  A survey looks at each mart once, however many ways lead to it, and
// lasts for a statement.  It does not hang on a locked table: of a mart that it cannot analyse for
// that reason, it gives what the journal alone says.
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
  // An open range stands for the dates in it that the table has, or for one NULL if it has none.
  FirstTouches pending;
  std::optional<std::string> problem;
  bool is_locked = false;
};

class Survey {
 public:
  // `patience` is how many milliseconds it waits for a lock, until one has taken longer than that.
  explicit Survey(int patience) : patience_{patience} {}
  // The one of a view's function, which is called for each mart in turn.
  static Survey& of(pg::Call& call);

  // Calls `with_plan` too, unless the mart is locked or cannot be analysed.
  MartStatus status_of(const catalog::Mart& mart,
                       const std::function<void(const mart::MartPlan&)>& with_plan = {});
  // Gives false if `body` met a lock.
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
