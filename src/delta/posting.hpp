// Brings the stored groups of one aggregation up to date.
//
// The aggregation is run over the inserted rows, and over the deleted ones.  Then, for each group:
//
//   new group = stored group + group of the inserted rows - group of the deleted rows
//
// A stored (count 3, sum 90), with 50 inserted and 20 deleted, becomes (count 3, sum 120).  If the
// arithmetic cannot give the exact result, as when the group's minimum was deleted, the group is
// "unsettled".  That group alone is then recomputed from the source.
#pragma once

#include "delta/approach.hpp"
#include "delta/arithmetic.hpp"
#include "delta/group_filter.hpp"
#include "delta/group_store.hpp"
#include "delta/layers.hpp"
#include "pg/sorter.hpp"

namespace late_arrival::delta {

// Nothing is written until write().  Call the rest as the mart's owner.
class Posting {
 public:
  // `all` are the mart's postings, by the number of their part.
  Posting(const Part& part, std::deque<Posting>& all, const pg::HeldSnapshot& snapshot);

  // Applies the pending changes to the groups of the days in `request.kept`, without storing them.
  // A second call discards the results of the first.
  Approach apply(const Request& request);

  // The days whose groups were all computed anew.
  [[nodiscard]] const DateSet& rebuilt_days() const { return rebuilt_days_; }
  // The groups that changed on the other days: as they were, and as they are.
  [[nodiscard]] const mart::ChangedRows& changes() const { return changes_; }
  [[nodiscard]] const DateSet& changed_days() const { return changed_days_; }
  // How many of them were computed again from the source.
  [[nodiscard]] std::int64_t recomputed_groups() const { return recomputed_groups_; }

  // Adds the groups within the limits, as they now are, and perhaps others.
  void read(const mart::Limits& limits, const pg::NamedRows& groups, mart::Budget& budget);
  // For reading all the groups of those days.
  [[nodiscard]] mart::Estimate estimate(const DateSet& days) const;
  void write() const { store_.write(); }

 private:
  // The kinds of entry, in the order in which they are applied.  Additions come first, because a
  // deleted row may be one that was inserted since the last run.  The first four have the values of
  // mart::Side.
  enum class Entry : std::int32_t { added, amended_to, amended_from, removed, recomputed };
  struct Group;

  bool post_changes(Evaluation& evaluation, const std::vector<Change>& changes);
  void rebuild(const Evaluation& evaluation, const DateSet& dates);
  [[nodiscard]] std::array<pg::Value, 3> entry_for(const pg::RowValues& group, Entry entry);
  void post(const pg::NamedRows& entries, GroupFilter* unsettled);
  void apply_entries(std::vector<Group>& groups,
                     std::vector<std::pair<Entry, std::string>>& entries);
  void conclude(Group& group, std::uint32_t hash, GroupStore::Filler& filler,
                GroupFilter* unsettled);
  [[nodiscard]] pg::RowValues unpacked(std::string_view row) const;
  [[nodiscard]] std::string_view packed(const pg::RowValues& group);
  void forget_changes();

  const Part& part_;
  std::deque<Posting>& all_;
  const pg::HeldSnapshot& snapshot_;
  GroupKeys keys_;
  Arithmetic arithmetic_;
  GroupStore store_;
  DateSet rebuilt_days_;
  mart::ChangedRows changes_;
  DateSet changed_days_;
  std::int64_t recomputed_groups_ = 0;
  pg::Bytes buffer_;
};

}  // namespace late_arrival::delta
