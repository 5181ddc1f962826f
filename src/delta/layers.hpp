// The delta module works out how a mart changes from the copies of the changed rows, without
// reading the rest of the source.
//
// It cuts the mart's query into "layers": a "part" for each aggregation, whose groups are stored,
// and a "top" that does the rest.
//
//   query  SELECT day, sum(amount), rank() OVER (ORDER BY sum(amount)) FROM sales GROUP BY day
//   part   SELECT day, count(*), count(amount), sum(amount) FROM sales GROUP BY day
//   top    SELECT day, sum, rank() OVER (ORDER BY sum) FROM groups
//
// A late sale of 3,400 arrives for 12 March.  The part, run over that one row, gives (12 March, 1,
// 1, 3400).  Adding this to the stored group (12 March, 1, 1, 48250) gives (12 March, 2, 2, 51650).
// The top then reads stored groups only.  A query with no aggregate is all top.  An aggregation
// over another one is a part that reads the other's groups.
//
// The algebra: a change dR to a table R is a bag of rows with signs, +1 for an inserted row and -1
// for a deleted one, and R_new = R_old + dR.  The change dQ to a layer Q is found by these rules:
//
//   Q is linear in R      dQ = Q(inserted rows) - Q(deleted rows)
//   Q has sums, counts    new group = stored group + group of inserted - group of deleted
//   A and B both changed  dQ = Q(dA, B_old) + Q(A_new, dB)
//   Q is not linear in B  dQ = Q(a, B_new) - Q(a, B_old), where a is the few rows of an
//                         "anchor" table that dB can affect
//
// A changed group is in turn a change to the input of the layer above: -1 for the group as it was,
// and +1 for the group as it is.  docs/architecture.md has an example in numbers for each rule.
//
//   recompute                  the entry point: updates each part, then evaluates the top
//   layers, layer              cutting the query (this file), and what is known about one layer
//   approach                   which dates of a layer take a delta, and which are rebuilt
//   evaluation, term           running a layer over dates or changes; one term of the sum above
//   anchors                    finding an anchor and its affected rows
//   subtotal_plan, spread      the subtotals that are stored for each aggregate
//   posting, arithmetic        adding changes to a part's groups
//   group_filter               recomputing the groups for which adding is not enough
//   group_store                the table that holds the groups
//   group_keys, group_search   where in that table a group is
//   costs, needed_indexes      what explain_mart() says about all this
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delta/group_keys.hpp"
#include "delta/layer.hpp"
#include "delta/subtotal_plan.hpp"
#include "pg/row_format.hpp"

namespace late_arrival::delta {

// One aggregation of the query, whose groups are stored.
struct Part {
  int number;
  SubtotalPlan subtotals;
  // The query that computes the groups.
  Layer layer;
  pg::RowFormat format = {};
  // `date` is the index of the key that the mart's date comes from.  `map` leads from that key's
  // days to mart dates.  Without it, any mart date may need the groups of every day.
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
  // Nothing if copies of changed rows are of no use to this mart, so that every run must rebuild.
  static std::optional<Layers> of(const mart::MartPlan& plan);

  [[nodiscard]] const Layer& top() const { return top_; }
  // Each part comes after the parts that it reads.
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] const catalog::copy_requests::Request& request() const { return request_; }
  // Describes the stored groups, beginning with the version of their format.  If it differs from
  // the stored layout, the groups must be computed again.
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
