// A mart's query, cut into aggregations whose groups are stored, and a top that reads those groups.
//
//   SELECT day, rank() OVER (ORDER BY sum(amount)) FROM sales GROUP BY day
//
// has one part, "SELECT day, sum(amount) FROM sales GROUP BY day", and the top
// "SELECT day, rank() OVER (ORDER BY sum) FROM groups".  A query with no aggregate is all top.
// An aggregation over another one is a part that reads the other's groups.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delta/group_keys.hpp"
#include "delta/layer.hpp"
#include "delta/subtotal_plan.hpp"
#include "pg/row_format.hpp"

namespace late_arrival::delta {

struct Part {
  int number;
  SubtotalPlan subtotals;
  // It gives the groups.
  Layer layer;
  pg::RowFormat format = {};
  // The key that the mart's date comes from.  With a map, the mart needs only some dates' groups.
  std::optional<int> date = {};
  DateEncoding encoding = {};
  std::optional<DateMap> map = {};

  // The days of the groups that those dates of the mart need.
  [[nodiscard]] DateSet dates_behind(const DateSet& mart_dates) const {
    return map && !mart_dates.is_everything() ? map->preimage(mart_dates)
           : mart_dates.empty()               ? DateSet{}
                                              : DateSet::everything();
  }
};

class Layers {
 public:
  // Nothing if no change to the mart's tables can be told from copies of their rows.
  static std::optional<Layers> of(const mart::MartPlan& plan);

  [[nodiscard]] const Layer& top() const { return top_; }
  // Each comes after those that it reads.
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] const catalog::copy_requests::Request& request() const { return request_; }
  // Differs between two marts whose stored groups cannot be read alike.  It begins with the version
  // of the stored format.
  [[nodiscard]] const std::string& layout() const { return layout_; }

 private:
  Layers(const mart::MartPlan& plan, Query* top, std::vector<Part> parts);

  void find_dates(Layer& layer, const analysis::DateOutput& date,
                  const std::optional<DateMap>& to_mart);

  Layer top_;
  std::vector<Part> parts_;
  catalog::copy_requests::Request request_;
  std::string layout_;
};

}  // namespace late_arrival::delta
