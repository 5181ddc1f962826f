// Brings the stored groups of one aggregation up to date.
//
// The aggregation is run over the added rows, and over the removed ones.  For each group that those
// give, the new group is the stored one, plus the first, less the second.  Where that does not
// settle a group, as when its minimum has gone, that group alone is computed again from the source.
#pragma once

#include "delta/arithmetic.hpp"
#include "delta/group_filter.hpp"
#include "delta/group_store.hpp"
#include "delta/layers.hpp"
#include "pg/sorter.hpp"

namespace late_arrival::delta {

// Nothing is written until write().  Call the rest as the mart's owner.
class Posting {
 public:
  Posting(const mart::MartPlan& plan, const Part& part, const pg::HeldSnapshot& snapshot);

  // Only the groups of `kept` days are looked after.  It undoes any earlier call.
  void apply(const Approach& approach, const DateSet& kept);

  // The groups that changed, outside the rebuilt dates: as they were, and as they are.
  [[nodiscard]] const pg::NamedRows& old_groups() const { return old_groups_; }
  [[nodiscard]] const pg::NamedRows& new_groups() const { return new_groups_; }
  // How many of them were computed again from the source.
  [[nodiscard]] std::int64_t recomputed_groups() const { return recomputed_groups_; }

  // All the groups of those days, as they now are.
  void add_groups_on(const DateSet& dates, const pg::NamedRows& groups);
  void write() const { store_.write(); }

 private:
  // In the order in which they are applied: a row that went may be one that had just come.  All but
  // the last are the Sides.
  enum class Term : std::int32_t { added, amended_to, amended_from, removed, recomputed };
  struct Group;

  void post_changes(const Approach& approach, const DateSet& dates);
  void rebuild(const DateSet& dates);
  [[nodiscard]] std::array<pg::Value, 3> term_for(const pg::RowValues& group, Term term);
  void post(const pg::NamedRows& terms, GroupFilter* unsettled);
  void apply_terms(std::vector<Group>& groups, std::vector<std::pair<Term, std::string>>& terms);
  void conclude(Group& group, std::uint32_t hash, GroupStore::Filler& filler,
                GroupFilter* unsettled);
  [[nodiscard]] pg::RowValues unpacked(std::string_view row) const;
  [[nodiscard]] std::string_view packed(const pg::RowValues& group);
  void forget_changes();

  const Part& part_;
  const pg::HeldSnapshot& snapshot_;
  GroupKeys keys_;
  Arithmetic arithmetic_;
  GroupStore store_;
  pg::NamedRows old_groups_;
  pg::NamedRows new_groups_;
  std::int64_t recomputed_groups_ = 0;
  pg::Bytes buffer_;
};

}  // namespace late_arrival::delta
