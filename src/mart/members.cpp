#include "mart/members.hpp"

#include <algorithm>

#include "analysis/key_joins.hpp"
#include "catalog/dimensions.hpp"
#include "catalog/members.hpp"
#include "pg/operators.hpp"
#include "pg/query.hpp"

namespace late_arrival::mart {
namespace {

// The join, if it equates all of those key columns with columns of the one leaf.
std::optional<Leaf::Join> join_on(const std::vector<std::string>& key, const Leaf& dimension,
                                  const std::vector<Leaf>& leaves,
                                  const std::vector<analysis::KeyJoin>& joins) {
  for (std::size_t position = 0; position < leaves.size(); ++position) {
    const Leaf& facts = leaves[position];
    if (!facts.is_proved()) continue;
    Leaf::Join found{position, key, {}};
    for (const std::string& name : key) {
      const AttrNumber column = pg::call(get_attnum, dimension.scan.table, name.c_str());
      const auto join = std::ranges::find_if(joins, [&](const analysis::KeyJoin& candidate) {
        return candidate.looked_up == dimension.scan && candidate.key == column &&
               candidate.referring == facts.scan &&
               pg::can_compare(pg::call(get_atttype, facts.scan.table, candidate.reference),
                               pg::call(get_atttype, dimension.scan.table, column));
      });
      if (join != joins.end())
        found.references.emplace_back(
            pg::call(get_attname, facts.scan.table, join->reference, false));
    }
    if (found.references.size() == key.size()) return found;
  }
  return std::nullopt;
}

bool reads_any(const Leaf& leaf, const std::vector<std::string>& columns) {
  if (analysis::reads_virtual_column(leaf.scan)) return true;
  return std::ranges::any_of(columns, [&](const std::string& name) {
    const AttrNumber column = pg::call(get_attnum, leaf.scan.table, name.c_str());
    return column == InvalidAttrNumber || analysis::reads_column(leaf.scan, column);
  });
}

// `members` is the text of a JSON array.
DateSet dates_of_facts(const Leaf& facts, const Input& input, const Leaf& dimension,
                       const Leaf::Join& join, const std::string& members,
                       const pg::HeldSnapshot& snapshot) {
  const pg::OpenTable table{facts.scan.table, AccessShareLock};
  const pg::TableColumn date = table.match_column(input.date_column.value_or(""));
  const auto keys = pg::OpenTable{dimension.scan.table, AccessShareLock}.match_columns(join.key);

  // The mart's owner may be able to read the table only through a view.
  const pg::AsRole role{table.form().relowner, input.time_zone};
  Query* query = pg::prepare_select(fmt::format(
      "SELECT f.{} FROM {} f WHERE EXISTS (SELECT FROM {} WHERE {})", pg::quoted(date.name),
      pg::name_of(table.oid()).sql(), pg::json_rows(members, "m", keys),
      pg::all_equal("f", table.match_columns(join.references), "m", keys)));
  pg::TimeZone zone = pg::TimeZone::named(input.time_zone);
  const pg::DateType type = pg::date_type_of(date.type).value_or(pg::DateType::date);
  DateSet dates;
  pg::run_select(query, snapshot.get(), [&](TupleTableSlot& row) {
    const BusinessDate day = pg::day_of(type, {row.tts_values[0], row.tts_isnull[0]}, zone);
    if (!dates.contains(day)) dates.add(day);
  });
  return dates;
}

}  // namespace

void join_dimensions(std::vector<Leaf>& leaves, Query* expanded) {
  std::optional<std::vector<analysis::KeyJoin>> joins;
  for (Leaf& leaf : leaves) {
    if (!leaf.input || !leaf.input->source || !leaf.input->source->is_dimension) continue;
    const std::optional<catalog::Dimension> dimension = catalog::dimensions::find(leaf.input->id);
    if (!dimension) continue;
    if (!joins) joins = analysis::key_joins_of(expanded);
    if (const auto& key = dimension->config.surrogate_key)
      leaf.join = join_on({*key}, leaf, leaves, *joins);
    if (!leaf.join) leaf.join = join_on(dimension->config.natural_key, leaf, leaves, *joins);
    leaf.obstacle = "no fact table joins it by its key";
  }
}

std::optional<MemberDates> dates_of_members(const MartPlan& plan, TableId dimension,
                                            const std::vector<MarkId>& batches,
                                            const pg::HeldSnapshot& snapshot) {
  const std::vector<catalog::members::Change> changes =
      catalog::members::changes_in(batches, snapshot);
  if (batches.empty() || changes.size() != batches.size()) return std::nullopt;

  MemberDates affected;
  for (const Leaf& leaf : plan.leaves()) {
    if (!leaf.input || leaf.input->id != dimension) continue;
    std::vector<std::string> members;
    for (const auto& [columns, array] : changes) {
      if (!columns || reads_any(leaf, *columns))
        members.push_back(array.substr(1, array.size() - 2));
    }
    if (members.empty()) continue;
    if (!leaf.join || std::ranges::count(members, "") > 0) return std::nullopt;

    const Leaf& facts = plan.leaves()[leaf.join->facts];
    if (!facts.map || !facts.input) return std::nullopt;
    affected.is_unread = false;
    affected.dates.add(facts.map->image(dates_of_facts(
        facts, *facts.input, leaf, *leaf.join, fmt::format("[{}]", join(members, ",")), snapshot)));
  }
  return affected;
}

}  // namespace late_arrival::mart
