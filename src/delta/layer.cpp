#include "delta/layer.hpp"

#include <algorithm>

#include "analysis/linearity.hpp"
#include "analysis/needed_columns.hpp"
#include "journal/copies.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::delta {
namespace {

// Copies are of the watched table's rows, whichever of its partitions they are in.
bool has_copied_rows(const mart::Leaf& leaf) {
  if (!leaf.input || leaf.input->table != leaf.scan.table) return false;
  return !leaf.input->source || leaf.date_column != InvalidAttrNumber;
}

// Nothing if one of them cannot be copied.
std::optional<std::vector<pg::TableColumn>> columns_to_copy(Oid table,
                                                            const std::set<AttrNumber>& needed) {
  std::vector<pg::TableColumn> columns = pg::OpenTable{table, NoLock}.columns();
  std::erase_if(columns, [&](const pg::TableColumn& column) {
    return !needed.contains(column.number) && !needed.contains(InvalidAttrNumber);
  });
  if (std::ranges::any_of(columns, &pg::TableColumn::is_virtual)) return std::nullopt;
  return columns;
}

bool only_adds_rows(const mart::Leaf& leaf, const journal::Mark& mark) {
  return leaf.input->source && is_class(mark.kind) && mark.kind != ChangeKind::updated &&
         mark.kind != ChangeKind::deleted;
}

}  // namespace

Layer::Layer(const mart::MartPlan& plan, Query* query)
    : plan_{&plan}, query_{query}, leaves_{plan.leaves_in(query)} {
  analysis::NeededColumns needed = analysis::needed_columns(query);
  for (std::size_t i = 0; i < leaves_.size(); ++i) {
    const mart::Leaf& leaf = leaves_[i];
    const RangeTblEntry* entry = entry_of(leaf.scan);
    if (!has_copied_rows(leaf) || !analysis::is_linear_in(query, entry)) continue;
    if (auto columns = columns_to_copy(leaf.scan.table, needed[entry]))
      wanted_columns_[i] = {*std::move(columns)};
  }
}

void Layer::take_dates_from(AttrNumber column) {
  mart::trace(leaves_, query_, column, plan_->shape().zone());
}

void Layer::allow_amendments(const std::set<AttrNumber>& sums) {
  analysis::NeededColumns needed = analysis::needed_columns(query_, sums);
  for (auto& [leaf, columns] : wanted_columns_) {
    const analysis::TableReference& scan = leaves_[leaf].scan;
    columns.decisive = columns_to_copy(scan.table, needed[entry_of(scan)]);
  }
}

void Layer::keep_clear_of(const RangeTblEntry* entry) {
  std::erase_if(wanted_columns_, [&](const auto& wanted) {
    return !analysis::are_in_separate_branches(query_, entry_of(leaves_[wanted.first].scan), entry);
  });
}

bool Layer::takes_deltas_of(Oid table) const {
  Approach approach;
  for (std::size_t i = 0; i < leaves_.size(); ++i) {
    if (leaves_[i].scan.table != table) continue;
    if (!wanted_columns_.contains(i) || meets_any(i, approach)) return false;
    approach.copies[i];
  }
  return true;
}

void Layer::add_to(catalog::copy_requests::Request& request) const {
  for (const auto& [leaf, columns] : wanted_columns_) {
    catalog::copy_requests::Columns& numbers = request[leaves_[leaf].input->id];
    for (const pg::TableColumn& column : columns.all) {
      if (std::ranges::count(numbers, column.number) == 0) numbers.push_back(column.number);
    }
    std::ranges::sort(numbers);
  }
}

Query* Layer::restricted_to(const DateSet& dates) const {
  Query* copy = pg::copy_of(query_);
  mart::restrict_to(copy, leaves_, dates);
  return copy;
}

bool Layer::has_copies_for(std::size_t leaf, const journal::Mark& mark) const {
  const auto wanted = wanted_columns_.find(leaf);
  return wanted != wanted_columns_.end() && mark.copied_columns &&
         journal::CopyReader::of(*mark.copied_columns, wanted->second.all);
}

// Whether the leaf is joined to another that takes a delta.
bool Layer::meets_any(std::size_t leaf, const Approach& approach) const {
  return std::ranges::any_of(approach.copies, [&](const auto& other) {
    return !analysis::are_in_separate_branches(query_, entry_of(leaves_[other.first].scan),
                                               entry_of(leaves_[leaf].scan));
  });
}

// Changed rows are joined to the other tables as those are now.  That is right on the dates where
// those have not changed.  So of two joined tables that both changed, one takes a delta, and the
// other has its dates rebuilt.
Approach Layer::approach_for(const mart::PendingWork& work, const Terms& terms) const {
  Approach approach{terms.rebuilt, {}, {}};
  const auto dates_of = [&](const mart::Leaf& leaf, const mart::PendingMark& cause) {
    if (leaf.is_proved() && leaf.map) return leaf.map->image(cause.mark.dates());
    return cause.is_by_member ? terms.dates_behind(cause.dates) : DateSet::everything();
  };
  const auto rebuild = [&](const mart::Leaf& leaf, const mart::PendingMark& cause) {
    approach.rebuilt.add(dates_of(leaf, cause));
    approach.rebuilt_in_mart.add(cause.dates);
  };

  std::vector<std::pair<std::size_t, const mart::PendingMark*>> copied;
  bool members_changed = false;
  for (std::size_t i = 0; i < leaves_.size(); ++i) {
    const bool is_free = !meets_any(i, approach);
    for (const mart::PendingMark& cause : work.causes) {
      pg::check_for_interrupts();
      if (!cause.bears_on(leaves_[i])) continue;
      const bool has_copies = terms.may_use_copies && has_copies_for(i, cause.mark);
      if (has_copies && cause.mark.copies.empty()) continue;
      if (has_copies && is_free) {
        approach.copies[i];
        copied.emplace_back(i, &cause);
      } else {
        members_changed |= cause.is_by_member;
        rebuild(leaves_[i], cause);
      }
    }
  }
  // A changed member's dates are those of the facts that it has now.  A fact that has gone may have
  // been one of its own, and would be joined to the member's new values.
  for (const auto& [i, cause] : copied) {
    if (members_changed && !only_adds_rows(leaves_[i], cause->mark)) rebuild(leaves_[i], *cause);
  }

  approach.copies.clear();
  const DateSet open = terms.kept.without(approach.rebuilt);
  for (const auto& [i, cause] : copied) {
    if (!dates_of(leaves_[i], *cause).intersection(open).empty())
      approach.copies[i].push_back(&cause->mark);
  }
  return approach;
}

void Layer::select_changes(const Approach& approach, const pg::HeldSnapshot& snapshot,
                           const SideHandler& on_row) const {
  for (const auto& [i, marks] : approach.copies) {
    const analysis::TableReference& scan = leaves_[i].scan;
    const ChangedRows rows{scan.table, wanted_columns_.at(i), marks, snapshot};
    for (const Side side : kSides) {
      if (rows.on(side) == nullptr) continue;
      select_with(entry_of(scan), *rows.on(side), snapshot,
                  [&](TupleTableSlot& row) { on_row(side, row); });
    }
  }
}

void Layer::select_with(const RangeTblEntry* entry, const pg::NamedRows& rows,
                        const pg::HeldSnapshot& snapshot, const pg::RowHandler& on_row) const {
  if (rows.size() == 0) return;
  const auto entries = pg::all_entries(query_);
  const auto position =
      std::ranges::find(entries, entry, &std::pair<RangeTblEntry*, int>::first) - entries.begin();
  Query* query = pg::copy_of(query_);
  RangeTblEntry* own = pg::all_entries(query).at(position).first;
  analysis::keep_branches_with(query, own);
  *own = *pg::entry_for(rows);
  pg::run_select(query, snapshot.get(), on_row, {&rows});
}

}  // namespace late_arrival::delta
