// A layer is one of the queries that a mart's query is cut into: see delta/layers.hpp.  Its inputs
// are tables, and the stored groups of the layers under it.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "catalog/copy_requests.hpp"
#include "mart/changed_rows.hpp"
#include "mart/plan.hpp"

namespace late_arrival::delta {

using mart::Side;

// One scan of a layer.
struct Input {
  analysis::TableReference scan;
  // Whether Q(R + dR) = Q(R) + Q(dR) for this input, leaving aside the layer's own GROUP BY.
  bool is_linear;
  // For stored groups, the number of their part.
  std::optional<int> part = {};
  // For a table, the columns that the layer needs from its copies.  Nothing if copies cannot be
  // used.
  std::optional<mart::WantedColumns> wanted = {};
  // How the layer's dates follow from its rows.
  std::optional<mart::Dating> dating = {};

  [[nodiscard]] bool has_known_changes() const { return part || wanted; }
};

// The name under which a layer's query refers to the stored groups of a part.
const char* name_of_part(int number);

class Layer {
 public:
  // `is_stored` says that its rows are stored groups, and not the mart's.
  Layer(const mart::MartPlan& plan, Query* query, bool is_stored);

  // Gives the layer dates: the days of that column.  Without one, all its rows are undated.
  void take_dates_from(const analysis::DateOutput& date);
  // Records how the layer's dates follow from the days of an input's stored groups.
  void date_groups(std::size_t input, const mart::Dating& dating) {
    inputs_[input].dating = dating;
  }
  // Makes the layer tell amendments from other updates: see mart::Side.  `sums` are the output
  // columns that can simply be added and subtracted.
  void allow_amendments(const std::set<AttrNumber>& sums);

  [[nodiscard]] const mart::MartPlan& plan() const { return *plan_; }
  // It must not be changed or planned.
  [[nodiscard]] Query* query() const { return query_; }
  [[nodiscard]] bool is_stored() const { return is_stored_; }
  // The inputs that are tables come first, in the same order as leaves().  Stored groups follow.
  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<mart::Leaf>& leaves() const { return leaves_; }
  [[nodiscard]] std::vector<std::optional<mart::Dating>> datings() const;
  // Whether a change to the input says by itself which dates it bears on.
  [[nodiscard]] bool is_proved(std::size_t input) const;
  // Whether rows of the one input can be joined to rows of the other.
  [[nodiscard]] bool can_meet(std::size_t input, std::size_t other) const;
  [[nodiscard]] BusinessDate date_of(const TupleTableSlot& row) const;

  // Whether the changed rows of some input are of use to it.
  [[nodiscard]] bool takes_changes() const;
  void add_to(catalog::copy_requests::Request& request) const;

 private:
  const mart::MartPlan* plan_;
  Query* query_;
  bool is_stored_;
  std::vector<mart::Leaf> leaves_;
  std::vector<Input> inputs_;
  std::optional<std::pair<int, pg::DateType>> date_;
  mutable pg::TimeZone zone_;
};

}  // namespace late_arrival::delta
