// One of the queries that a mart's is cut into, and what changes to its tables do to it.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "catalog/copy_requests.hpp"
#include "delta/changed_rows.hpp"
#include "mart/pending.hpp"

namespace late_arrival::delta {

using SideHandler = std::function<void(Side, TupleTableSlot&)>;

// What to do about the pending marks.  The dates are the layer's own.
struct Approach {
  // The dates that have to be computed from the tables.
  DateSet rebuilt;
  // The mart dates of the marks that made that necessary.
  DateSet rebuilt_in_mart;
  // For the other dates: the marks whose copies to read, by the position of the leaf.
  std::map<std::size_t, std::vector<const journal::Mark*>> copies;
};

class Layer {
 public:
  Layer(const mart::MartPlan& plan, Query* query);

  // Gives the layer dates: the days of that column.  Without one, all its rows are undated.
  void take_dates_from(AttrNumber column);
  // Tells amendments from other updates.  `sums` are the output columns that only add up.
  void allow_amendments(const std::set<AttrNumber>& sums);
  // Rules out deltas for the leaves that the entry's rows can meet.
  void keep_clear_of(const RangeTblEntry* entry);

  // It must not be changed or planned.
  [[nodiscard]] Query* query() const { return query_; }
  [[nodiscard]] const std::vector<mart::Leaf>& leaves() const { return leaves_; }
  // Whether the copies of some table's changed rows are of use to it.
  [[nodiscard]] bool takes_deltas() const { return !wanted_columns_.empty(); }
  // Whether they are all that it needs after a write to that table alone.
  [[nodiscard]] bool takes_deltas_of(Oid table) const;
  void add_to(catalog::copy_requests::Request& request) const;

  // A copy of the query that reads only what those dates need.
  [[nodiscard]] Query* restricted_to(const DateSet& dates) const;

  struct Terms {
    // The layer's dates behind some of the mart's.
    std::function<DateSet(const DateSet&)> dates_behind;
    // Its dates that will be rebuilt in any case, and those that matter at all.
    DateSet rebuilt;
    DateSet kept;
    bool may_use_copies;
  };
  [[nodiscard]] Approach approach_for(const mart::PendingWork& work, const Terms& terms) const;

  // Runs the query over the copies in place of their tables.  Call it as the mart's owner.
  void select_changes(const Approach& approach, const pg::HeldSnapshot& snapshot,
                      const SideHandler& on_row) const;
  // Runs it over some rows in place of an entry that it is linear in.
  void select_with(const RangeTblEntry* entry, const pg::NamedRows& rows,
                   const pg::HeldSnapshot& snapshot, const pg::RowHandler& on_row) const;

 private:
  [[nodiscard]] bool has_copies_for(std::size_t leaf, const journal::Mark& mark) const;
  [[nodiscard]] bool meets_any(std::size_t leaf, const Approach& approach) const;

  const mart::MartPlan* plan_;
  Query* query_;
  std::vector<mart::Leaf> leaves_;
  // For each leaf that can take a delta, by its position.
  std::map<std::size_t, WantedColumns> wanted_columns_;
};

inline RangeTblEntry* entry_of(const analysis::TableReference& scan) {
  return static_cast<RangeTblEntry*>(list_nth(scan.query->rtable, scan.entry - 1));
}

}  // namespace late_arrival::delta
