#include "mart/old_members.hpp"

#include <algorithm>

#include "catalog/dimensions.hpp"
#include "catalog/members.hpp"
#include "pg/nodes.hpp"
#include "pg/operators.hpp"

namespace late_arrival::mart {
namespace {

// The columns that the join reads of the dimension, if they are all among its keys.
std::optional<std::vector<pg::TableColumn>> keys_joined_by(const analysis::KeyJoin& join,
                                                           const Input& input) {
  const std::optional<catalog::Dimension> dimension = catalog::dimensions::find(input.id);
  if (!dimension) return std::nullopt;
  std::set<AttrNumber> numbers;
  for (Node* key : join.looked_up.columns) {
    for (const Node* node : pg::own_nodes(key)) {
      if (const Var* column = NODE_AS(Var, node)) numbers.insert(column->varattno);
    }
  }
  auto columns = columns_to_copy(input.table, numbers);
  const auto is_listed = [&](const pg::TableColumn& column) {
    return column.name == dimension->config.surrogate_key ||
           std::ranges::count(dimension->config.natural_key, column.name) > 0;
  };
  return columns && std::ranges::all_of(*columns, is_listed) ? columns : std::nullopt;
}

}  // namespace

std::optional<DateSet> dates_of_old_members(const MartPlan& plan, std::size_t leaf,
                                            const journal::Mark& mark, const Reach* reach,
                                            std::vector<ScanSource> sources,
                                            const pg::HeldSnapshot& snapshot) {
  const Leaf& dimension = plan.leaves()[leaf];
  const WantedColumns* read = plan.columns_read(dimension);
  std::vector<catalog::members::Change> changes =
      catalog::members::changes_in(mark.member_lists, snapshot);
  if (read == nullptr || changes.size() != mark.member_lists.size()) return std::nullopt;
  std::erase_if(changes, [&](const catalog::members::Change& change) {
    return change.columns && std::ranges::none_of(*change.columns, [&](const std::string& name) {
             return std::ranges::count(read->all, name, &pg::Column::name) > 0;
           });
  });
  if (changes.empty()) return DateSet{};

  const analysis::KeyJoin* join = reach != nullptr ? reach->routes().join_of(leaf) : nullptr;
  const auto keys = join != nullptr ? keys_joined_by(*join, dimension.input.value()) : std::nullopt;
  if (!keys) return std::nullopt;
  ChangedRows members{dimension.scan.table};
  pg::RowValues values(members.columns()->natts);
  for (const catalog::members::Change& change : changes) {
    if (change.members == "[]") return std::nullopt;
    pg::run_select(pg::prepare_select("SELECT * FROM " + pg::json_rows(change.members, "m", *keys)),
                   snapshot.get(), [&](TupleTableSlot& row) {
                     for (int i = 0; i < std::ssize(*keys); ++i)
                       values[(*keys)[i].number - 1] = pg::value_of(row, i);
                     members.add(Side::added, values);
                   });
  }
  sources[leaf].changes = [&] { return &members; };
  sources[leaf].has_only_keys = true;
  Budget unlimited{snapshot};
  std::map<int, DateSet> dates = reach->dates_of(leaf, sources, unlimited);
  return unlimited.is_spent() ? std::nullopt : std::optional{dates[0]};
}

}  // namespace late_arrival::mart
