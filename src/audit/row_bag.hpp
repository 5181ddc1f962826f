// Mart rows as JSON objects, each with a sign, in which equal rows cancel out.
//
// A baseline counts +1 for each row.  An audit row counts -1 for the row that it replaced and +1
// for the one that it wrote.  What is left is the mart after those runs.  If the table's rows are
// subtracted as well, nothing is left, unless the table was changed without an audit row.
//
// Whole rows are matched, not keys, so that this holds across a change of grain.
#pragma once

#include <functional>
#include <optional>

#include "pg/json.hpp"
#include "pg/sorter.hpp"

namespace late_arrival::audit {

// Text that is the same for values that mean the same, whatever type their column had at the time:
// 1.5 and 1.50, 7 and '7', a date and its midnight, or one moment in two zones.
std::string meaning_of(JsonbValue value, pg::TimeZone& zone);

struct PastRow {
  BusinessDate date;
  std::optional<pg::Instant> refreshed_at;
  // A NULL is the same as no member.
  pg::JsonMembers members;
};

class RowBag {
 public:
  explicit RowBag(pg::TimeZone zone);

  // Equal rows can be written differently (1.5 and 1.50). for_each_left() shows the added one with
  // the highest rank.  A row with sign 0 is not counted, and only supplies `refreshed_at`.
  void add(PastRow row, int sign, std::int64_t rank);
  // Gives each row whose signs do not add up to 0, with their sum.  Can be called once.
  void for_each_left(const std::function<void(const PastRow&, std::int64_t)>& on_row);

 private:
  pg::TimeZone zone_;
  pg::Sorter rows_;
};

}  // namespace late_arrival::audit
