#include "mart/changed_rows.hpp"

#include <algorithm>

#include "core/scoped_value.hpp"

namespace late_arrival::mart {
namespace {

TupleDesc columns_of_rows(Oid table, bool are_tagged) {
  const pg::OpenTable open{table, NoLock};
  return pg::call([&] {
    TupleDesc own = RelationGetDescr(open.get());
    TupleDesc columns = CreateTemplateTupleDesc(own->natts + (are_tagged ? 1 : 0));
    for (int i = 0; i < own->natts; ++i) {
      const auto number = static_cast<AttrNumber>(i + 1);
      TupleDescCopyEntry(columns, number, own, number);
    }
    if (are_tagged) {
      TupleDescInitEntry(columns, static_cast<AttrNumber>(columns->natts), "tag", INT4OID, -1, 0);
    } else {
      columns->tdtypeid = own->tdtypeid;
    }
    return columns;
  });
}

}  // namespace

const journal::CopyReader* WantedColumns::reader_for(const journal::Mark& mark) const {
  if (!mark.copied_columns) return nullptr;
  const auto [known, is_new] = readers.try_emplace(*mark.copied_columns);
  std::optional<journal::CopyReader>& reader = known->second;
  if (is_new) reader = journal::CopyReader::of(*mark.copied_columns, all);
  return reader ? &*reader : nullptr;
}

ChangedRows::ChangedRows(Oid table, bool are_tagged)
    : columns_{columns_of_rows(table, are_tagged)}, are_tagged_{are_tagged} {}

void for_each_copy(const journal::Mark& mark, const WantedColumns& wanted,
                   const journal::CopyLog& log, pg::RowValues row, const CopyHandler& on_change) {
  pg::RowValues successor = row;
  const journal::CopyReader& reader = *wanted.reader_for(mark);
  log.read(mark, [&](std::string_view changes) {
    while (!changes.empty()) {
      const journal::CopyTag what = reader.unpack(mark, changes, row);
      if (what == journal::CopyTag::replaced) {
        reader.unpack(mark, changes, successor);
        on_change(&row, &successor);
      } else {
        what == journal::CopyTag::added ? on_change(nullptr, &row) : on_change(&row, nullptr);
      }
    }
  });
}

bool are_alike_in(const std::vector<pg::TableColumn>& columns, const pg::RowValues& left,
                  const pg::RowValues& right) {
  return std::ranges::all_of(columns, [&](const pg::TableColumn& column) {
    return pg::is_identical(left[column.number - 1], right[column.number - 1]);
  });
}

bool ChangedRows::add_copies(const journal::Mark& mark, const WantedColumns& wanted,
                             const journal::CopyLog& log, int tag) {
  pg::RowValues blank(columns_->natts);
  if (are_tagged_) blank.back() = pg::to_value(tag);
  const std::int64_t before = size_;
  for_each_copy(mark, wanted, log, blank, [&](pg::RowValues* from, pg::RowValues* to) {
    if (from == nullptr) return add(Side::added, *to);
    if (to == nullptr) return add(Side::removed, *from);
    if (are_alike_in(wanted.all, *from, *to)) return;
    const bool is_amended = wanted.decisive && are_alike_in(*wanted.decisive, *from, *to);
    add(is_amended ? Side::amended_from : Side::removed, *from);
    add(is_amended ? Side::amended_to : Side::added, *to);
  });
  return size_ > before;
}

void ChangedRows::add(Side side, const pg::RowValues& row) {
  std::optional<pg::NamedRows>& rows = rows_.at(static_cast<std::size_t>(side));
  if (!rows) {
    const pg::ContextSwitch lasting{memory_};
    const ScopedValue owner{CurrentResourceOwner, owner_};
    rows.emplace("changed", columns_);
  }
  rows->add_row(row);
  ++size_;
}

void ChangedRows::clear() {
  for (std::optional<pg::NamedRows>& rows : rows_) rows.reset();
  size_ = 0;
}

}  // namespace late_arrival::mart
