#include "delta/changed_rows.hpp"

#include <algorithm>
#include <boost/container/flat_set.hpp>

#include "analysis/key_joins.hpp"
#include "journal/late_batches.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "access/sysattr.h"
}

namespace late_arrival::delta {
namespace {

// A copy has no system columns, no virtual ones, and only the JSON of a value that is not plain.
bool reads_only_copied_columns(const analysis::TableReference& scan) {
  for (AttrNumber system = FirstLowInvalidHeapAttributeNumber + 1; system < 0; ++system) {
    if (analysis::reads_column(scan, system)) return false;
  }
  if (analysis::reads_virtual_column(scan)) return false;
  const pg::OpenTable table{scan.table, NoLock};
  return std::ranges::all_of(table.columns(), [&](const pg::TableColumn& column) {
    return !analysis::reads_column(scan, column.number) || pg::is_plain(pg::form_of(column.type));
  });
}

bool may_be_on_record(const journal::Mark& mark) {
  return !mark.batches.empty() &&
         (mark.kind == ChangeKind::late || mark.kind == ChangeKind::updated ||
          mark.kind == ChangeKind::deleted || mark.kind == ChangeKind::moved);
}

BusinessDate day_marked(const journal::Mark& mark) {
  return mark.days ? BusinessDate{mark.days->first} : std::nullopt;
}

}  // namespace

std::vector<std::size_t> linear_leaves(const mart::MartPlan& plan,
                                       const analysis::Aggregation& aggregation) {
  // A polled table can change with no mark to say so.
  if (!plan.polled_sources().empty()) return {};
  const std::vector<analysis::TableReference> scans = analysis::scans_of(aggregation.grouping);
  std::vector<std::size_t> linear;
  for (std::size_t i = 0; i < scans.size(); ++i) {
    const mart::Leaf& leaf = plan.leaves().at(i);
    if (!leaf.input || !leaf.input->source || leaf.input->source->table != leaf.scan.table ||
        leaf.date_column == InvalidAttrNumber) {
      continue;
    }
    const auto reads = std::ranges::count_if(plan.leaves(), [&](const mart::Leaf& other) {
      return other.input && other.input->id == leaf.input->id;
    });
    if (reads == 1 && aggregation.is_linear_in(scans[i]) && reads_only_copied_columns(leaf.scan)) {
      linear.push_back(i);
    }
  }
  return linear;
}

std::optional<std::size_t> changed_leaf(const mart::MartPlan& plan, const mart::PendingWork& work,
                                        const std::vector<std::size_t>& leaves) {
  if (std::ranges::none_of(work.causes, may_be_on_record, &mart::PendingMark::mark))
    return std::nullopt;
  for (const std::size_t leaf : leaves) {
    const TableId source = plan.leaves()[leaf].input.value().id;
    if (std::ranges::all_of(work.causes, [&](const mart::PendingMark& cause) {
          return cause.mark.source == source || cause.mark.source == plan.mart().id;
        })) {
      return leaf;
    }
  }
  return std::nullopt;
}

// A batch's marks commit together and are acknowledged together, so each copy in it is of a pending
// change.  A day that has as many copies as its marks count rows therefore has them all.
ChangedRows::ChangedRows(const mart::MartPlan& plan, std::size_t leaf,
                         const mart::PendingWork& work, const pg::HeldSnapshot& snapshot)
    : plan_{plan},
      leaf_{leaf},
      snapshot_{snapshot},
      table_{plan.leaves()[leaf].scan.table, NoLock},
      added_{"added", pg::call(CreateTupleDescCopy, table_.get()->rd_att)},
      removed_{"removed", added_.columns()},
      dates_{work.dates} {
  DateSet unknown;
  for (const mart::PendingMark& cause : work.causes) {
    if (!may_be_on_record(cause.mark)) unknown.add(cause.dates);
  }
  dates_ = dates_.without(unknown);

  RowsByDay marked;
  std::vector<MarkId> batches;
  for (const mart::PendingMark& cause : work.causes) {
    if (cause.dates.intersection(dates_).empty()) continue;
    marked[day_marked(cause.mark)] += cause.mark.rows;
    batches.insert(batches.end(), cause.mark.batches.begin(), cause.mark.batches.end());
  }
  if (batches.empty()) return;

  RowsByDay copied = load(batches);
  for (const mart::PendingMark& cause : work.causes) {
    const BusinessDate day = day_marked(cause.mark);
    if (marked[day] != copied[day]) unknown.add(cause.dates);
  }
  dates_ = dates_.without(unknown);
}

// Counts as capture does: a change counts once on each day that it touches.
ChangedRows::RowsByDay ChangedRows::load(const std::vector<MarkId>& batches) const {
  const mart::Leaf& leaf = plan_.leaves()[leaf_];
  const std::vector<pg::TableColumn> columns = table_.columns();
  // Copies from before a column was added, dropped or renamed are not read.
  const std::string current = capture::pack_columns(table_.oid(), columns);
  std::vector<capture::PackedColumn> packed = capture::unpack_columns(pg::to_value(current));
  for (std::size_t i = 0; i < columns.size(); ++i) {
    packed[i].is_wanted = columns[i].number == leaf.date_column ||
                          analysis::reads_column(leaf.scan, columns[i].number);
  }

  pg::TimeZone zone = pg::TimeZone::named(leaf.input.value().time_zone);
  const Oid date_type = TupleDescAttr(added_.columns(), leaf.date_column - 1)->atttypid;
  const pg::DateType type = pg::date_type_of(date_type).value();
  pg::RowValues unpacked;
  pg::RowValues row(added_.columns()->natts);
  // Nothing if the row was not copied.
  const auto add = [&](pg::Unpacker& changes,
                       const pg::NamedRows& side) -> std::optional<BusinessDate> {
    if (!capture::unpack_row(changes, packed, unpacked)) return std::nullopt;
    for (std::size_t i = 0; i < columns.size(); ++i) row[columns[i].number - 1] = unpacked[i];
    side.add_row(row);
    const pg::Value date = row[leaf.date_column - 1];
    return std::make_optional(pg::day_of(type, {date.datum, date.is_null}, zone));
  };

  RowsByDay copied;
  const auto add_part = [&](TupleTableSlot& part) {
    for (pg::Unpacker changes{pg::value_of(part, 0)}; !changes.at_end();) {
      const capture::LateChange change = capture::unpack_change(changes);
      const auto from = change.has_old_row() ? add(changes, removed_) : std::nullopt;
      const auto to = change.has_new_row() ? add(changes, added_) : std::nullopt;
      if (from.has_value() != change.has_old_row() || to.has_value() != change.has_new_row()) {
        continue;
      }
      if (to) ++copied[*to];
      if (from && from != to) ++copied[*from];
    }
  };
  const boost::container::flat_set<MarkId> distinct{batches.begin(), batches.end()};
  journal::read_late_rows(leaf.input.value().id, {distinct.begin(), distinct.end()}, current,
                          snapshot_, add_part);
  return copied;
}

void ChangedRows::select(Query* query, Side side, const pg::RowHandler& on_row) const {
  const pg::NamedRows& rows = side == Side::added ? added_ : removed_;
  if (rows.size() == 0) return;
  const analysis::TableReference scan = analysis::scans_of(query).at(leaf_);
  lfirst(list_nth_cell(scan.query->rtable, scan.entry - 1)) = pg::entry_for(rows);
  const pg::AsRole role = plan_.as_owner();
  pg::run_select(query, snapshot_.get(), on_row, &rows);
}

}  // namespace late_arrival::delta
