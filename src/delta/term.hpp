// What the changes to one input do to a layer, with each other input as it is or as it was.
//
// When orders and lines have both changed, the layer's change is the sum of two terms:
//
//   (changed lines) JOIN (orders as they were)  +  (lines as they are) JOIN (changed orders)
//
// Taking orders as they are in both terms would count (changed lines) JOIN (changed orders) twice.
//
// A table as it was is the current table, less the inserted rows, plus the deleted ones.  Only the
// part of it that the term can touch is read.  That part is found by following joins from the
// changed rows, and so are the stored groups that the term needs.
#pragma once

#include <functional>
#include <map>

#include "delta/anchors.hpp"

namespace late_arrival::delta {

using SideHandler = std::function<void(Side, TupleTableSlot&)>;

class Term {
 public:
  struct Context {
    const Layer& layer;
    const std::vector<mart::ScanSource>& sources;
    // It is called only if the term needs to know the layer's joins.
    std::function<const Anchors&()> anchors;
    mart::Budget& budget;
  };

  // The inputs in `past` are taken as they were.  Only the rows on those dates are wanted.
  Term(const Context& context, std::size_t changed, std::set<std::size_t> past, DateSet dates);

  // The rows are not complete if the budget is spent.
  void select(const SideHandler& on_row);

 private:
  [[nodiscard]] bool is_linear() const { return layer_.inputs()[changed_].is_linear; }
  [[nodiscard]] bool is_hidden(std::size_t input);
  const analysis::Routes& routes();
  mart::ScanRows& rows_of(std::size_t input);
  void add_dates(std::size_t input, mart::Limits& limits) const;
  void add_keys(const analysis::KeyJoin& join, mart::Limits& limits);
  void run(const pg::NamedRows* changed_rows, int runs_left, const pg::RowHandler& on_row);

  const Context& context_;
  const Layer& layer_;
  std::size_t changed_;
  std::set<std::size_t> past_;
  DateSet dates_;
  // The inputs whose rows can meet the changed one's.
  std::set<std::size_t> others_;
  LimitsByInput anchor_;
  std::optional<analysis::Routes> routes_;
  std::map<std::size_t, mart::ScanRows> rows_;
};

// The name under which a query refers to an input's rows, when it reads them from memory.
const char* name_of_input(std::size_t input);

}  // namespace late_arrival::delta
