#include "mart/calendar.hpp"

#include "analysis/date_expression.hpp"
#include "analysis/key_flow.hpp"
#include "analysis/restriction.hpp"
#include "mart/scan_rows.hpp"
#include "pg/nodes.hpp"
#include "pg/statistics.hpp"

namespace late_arrival::mart {
namespace {

// A calendar is read whole, so a larger table is not taken for one.  This is over 500 years of
// days.
constexpr double kMaxCalendarRows = 200'000;

// The map from the leaf's business date to the day of `key`. Nothing unless `key` is computed from
// the business date.
std::optional<DateMap> map_to(Node* key, const Leaf& leaf, const pg::TimeZone& zone) {
  if (!leaf.input) return std::nullopt;
  DateMap outward;
  const Var* base = nullptr;
  for (const analysis::Link& link : analysis::chain_of(key, zone)) {
    if (link.encoding && link.encoding != leaf.input->date_encoding) return std::nullopt;
    outward = link.outward.then(outward);
    base = NODE_AS(Var, link.expression);
  }
  if (base == nullptr || base->varattno != leaf.date_column) return std::nullopt;
  return leaf.into_zone(zone).then(outward);
}

}  // namespace

Calendar::Calendar(const Leaf& table, Dating dating, Node* day, pg::DateType day_type,
                   DateMap to_day, pg::TimeZone zone)
    : table_{&table},
      dating_{std::move(dating)},
      day_{day},
      day_type_{day_type},
      to_day_{std::move(to_day)},
      zone_{zone} {}

std::optional<Calendar> Calendar::of(std::size_t leaf, const std::vector<Leaf>& leaves,
                                     const std::vector<std::optional<Dating>>& datings,
                                     const analysis::KeyGraph& graph, Join join,
                                     const pg::TimeZone& zone) {
  const std::optional<Input>& input = leaves[leaf].input;
  for (const analysis::KeyJoin& each : graph.joins()) {
    const bool is_required = each.looked_up.scan == leaf;
    const analysis::ScanKey& own = is_required ? each.looked_up : each.referring.front();
    const analysis::ScanKey& other = is_required ? each.referring.front() : each.looked_up;
    if (!input || own.scan != leaf || each.referring.size() > 1 || other.scan >= leaves.size() ||
        (join == Join::required && !is_required)) {
      continue;
    }
    const Leaf& table = leaves[other.scan];
    const std::optional<Dating>& dating = datings[other.scan];
    if (!dating || table.date_column != InvalidAttrNumber) continue;
    for (std::size_t i = 0; i < own.columns.size(); ++i) {
      const std::optional<DateMap> map = map_to(own.columns[i], leaves[leaf], zone);
      const auto type = pg::date_type_of(pg::type_of(other.columns[i]), input->date_encoding);
      if (map && type && pg::estimated_rows(table.scan.table) <= kMaxCalendarRows)
        return Calendar{table, *dating, other.columns[i], *type, *map, zone};
    }
  }
  return std::nullopt;
}

DateMap Calendar::read(const pg::HeldSnapshot& snapshot, const DateSet& wanted) const {
  Limits limits;
  if (!wanted.is_everything()) {
    const analysis::DatedScan scan{table_->scan, dating_.column, zone_, dating_.encoding,
                                   dating_.map.parses_keys()};
    limits.on_dates = analysis::moved_to_entry(
        analysis::condition_for_dates(scan, dating_.map.preimage(wanted)), 1);
  }
  const ScanSource source{table_->scan, []() -> const ChangedRows* { return nullptr; }};
  Budget unlimited{snapshot};
  std::vector<step::LookUp::Pair> pairs;
  ScanRows{source, limits, unlimited}.select_past_and_present(
      {day_, dating_.expression()}, [&](TupleTableSlot& row) {
        pairs.emplace_back(pg::day_of(day_type_, {row.tts_values[0], row.tts_isnull[0]}, zone_),
                           dating_.day_of(pg::value_of(row, 1), zone_));
      });
  return to_day_.then({step::LookUp::of(std::move(pairs))}).then(dating_.map);
}

}  // namespace late_arrival::mart
