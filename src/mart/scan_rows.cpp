#include "mart/scan_rows.hpp"

#include <numeric>
#include <unordered_map>

#include "analysis/joins.hpp"
#include "analysis/key_flow.hpp"
#include "pg/nodes.hpp"

namespace late_arrival::mart {
namespace {

// In the planner's units.
constexpr double kCostOfPastRow = 0.03;
// past() counts the inserted rows in memory, and gives up beyond this size.
constexpr std::size_t kMaxBytesOfNewRows = std::size_t{64} * 1024 * 1024;
constexpr std::size_t kBytesPerNewRow = 64;

std::vector<Node*> copies_of(std::vector<Node*> nodes) {
  for (Node*& node : nodes) node = pg::copy_of(node);
  return nodes;
}

}  // namespace

Node* column_of(TupleDesc columns, int number) {
  const FormData_pg_attribute& column = *TupleDescAttr(columns, number - 1);
  return pg::as_node(pg::call(makeVar, 1, static_cast<AttrNumber>(number), column.atttypid,
                              column.atttypmod, column.attcollation, 0));
}

Node* Limits::condition() const {
  Node* all = pg::copy_of(on_dates);
  for (const auto& key : keys) all = pg::call(make_and_qual, all, key->condition());
  return all;
}

ScanRows::ScanRows(const ScanSource& source, Limits limits, Budget& budget, const char* name)
    : source_{source}, limits_{std::move(limits)}, budget_{budget}, name_{name} {}

Node* ScanRows::condition() const {
  if (source_.has_only_keys) return limits_.condition();
  Node* own = analysis::condition_on_entry(source_.scan.query, source_.scan.entry);
  return pg::call(make_and_qual, analysis::moved_to_entry(own, 1), limits_.condition());
}

void ScanRows::select_present(const std::vector<Node*>& outputs, const pg::RowHandler& on_row) {
  if (!source_.read_groups) {
    return budget_.read(
        pg::select_from(source_.scan.query, source_.scan.entry, copies_of(outputs), condition()),
        on_row);
  }
  const pg::NamedRows& groups = present();
  budget_.read(pg::select_from(pg::entry_for(groups), copies_of(outputs), condition()), on_row,
               {&groups});
}

void ScanRows::select_changed(bool gains, const std::vector<Node*>& outputs,
                              const pg::RowHandler& on_row) const {
  const ChangedRows* changes = source_.changes();
  for (const Side side : kSides) {
    const pg::NamedRows* rows = changes != nullptr ? changes->on(side) : nullptr;
    if (rows == nullptr || is_gain(side) != gains) continue;
    budget_.read(pg::select_from(pg::entry_for(*rows), copies_of(outputs), condition()), on_row,
                 {rows});
  }
}

void ScanRows::select_changed(const std::vector<Node*>& outputs,
                              const pg::RowHandler& on_row) const {
  for (const bool gains : {true, false}) select_changed(gains, outputs, on_row);
}

bool ScanRows::choose_changed(Side side, const pg::NamedRows& chosen) const {
  Node* wanted = condition();
  if (wanted == nullptr) return false;
  const pg::NamedRows& rows = *source_.changes()->on(side);
  std::vector<Node*> outputs;
  for (int number = 1; number <= rows.columns()->natts; ++number) {
    outputs.push_back(TupleDescAttr(rows.columns(), number - 1)->attisdropped
                          ? pg::constant_for({INT4OID})
                          : column_of(rows.columns(), number));
  }
  budget_.read(pg::select_from(pg::entry_for(rows), outputs, wanted),
               [&](TupleTableSlot& row) { chosen.add_row(pg::values_of(row)); }, {&rows});
  return true;
}

void ScanRows::select_past_and_present(const std::vector<Node*>& outputs,
                                       const pg::RowHandler& on_row) {
  select_present(outputs, on_row);
  select_changed(false, outputs, on_row);
}

const pg::NamedRows& ScanRows::present() {
  if (!present_) {
    present_.emplace(name_, source_.changes()->columns());
    source_.read_groups(limits_, *present_, budget_);
  }
  return *present_;
}

// The current rows plus the deleted ones, less one equal row for each inserted one.
const pg::NamedRows& ScanRows::past() {
  if (past_) return *past_;
  TupleDesc all_columns = source_.changes()->columns();
  past_.emplace(name_, all_columns);

  std::vector<int> numbers(source_.columns != nullptr ? 0 : all_columns->natts);
  std::iota(numbers.begin(), numbers.end(), 1);
  if (source_.columns != nullptr) {
    for (const pg::TableColumn& column : *source_.columns) numbers.push_back(column.number);
  }
  std::vector<Node*> outputs;
  pg::RowFormat format;
  for (const int number : numbers) {
    outputs.push_back(column_of(all_columns, number));
    format.add(pg::type_of(outputs.back()), static_cast<int>(outputs.size()) - 1);
  }
  pg::Bytes buffer;
  const auto packed = [&](const TupleTableSlot& row) {
    buffer.clear();
    format.pack_expanded(pg::values_of(row), buffer);
    return std::string{pg::view_of(buffer)};
  };

  std::unordered_map<std::string, std::int64_t> came;
  std::size_t bytes = 0;
  select_changed(true, outputs, [&](TupleTableSlot& row) {
    if (bytes > kMaxBytesOfNewRows) return budget_.give_up();
    if (++came[packed(row)] == 1) bytes += kBytesPerNewRow + buffer.size();
  });
  pg::RowValues values(all_columns->natts);
  select_past_and_present(outputs, [&](TupleTableSlot& row) {
    if (const auto like = came.empty() ? came.end() : came.find(packed(row)); like != came.end()) {
      if (--like->second == 0) came.erase(like);
      return;
    }
    for (int i = 0; i < std::ssize(numbers); ++i) values[numbers[i] - 1] = pg::value_of(row, i);
    past_->add_row(values);
  });
  budget_.spend(kCostOfPastRow * static_cast<double>(past_->size()));
  // If an inserted row is neither in the table nor among the deleted ones, it was removed without a
  // copy, as by TRUNCATE, and the past cannot be reconstructed.  A stored group that is not found
  // is merely outside the limits.
  if (!came.empty() && !source_.read_groups) budget_.give_up();
  return *past_;
}

}  // namespace late_arrival::mart
