#include "mart/plan.hpp"

#include <algorithm>
#include <map>

#include "analysis/date_expression.hpp"
#include "analysis/determinism.hpp"
#include "analysis/joins.hpp"
#include "analysis/needed_columns.hpp"
#include "analysis/restriction.hpp"
#include "analysis/ties.hpp"
#include "catalog/bindings.hpp"
#include "catalog/mart_days.hpp"
#include "mart/definition.hpp"
#include "pg/nodes.hpp"
#include "pg/query.hpp"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace late_arrival::mart {
namespace {

constexpr const char* kNoMartDate = "the mart has no date that follows from its business date";

catalog::Mart require_table(catalog::Mart mart) {
  if (!OidIsValid(mart.table)) throw broken(mart, "Its table cannot be found.");
  if (pg::call(pg_tzset, mart.config.time_zone.c_str()) == nullptr) {
    throw broken(mart,
                 fmt::format("The server no longer knows time zone \"{}\".", mart.config.time_zone),
                 "Track its source again with the zone's current name.");
  }
  return mart;
}

Node* converted(Node* value, const pg::Column& column) {
  return pg::call([&] {
    return coerce_to_target_type(nullptr, value, exprType(value), column.type, column.typmod,
                                 COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
  });
}

// SELECT <the table's columns, in its types> FROM (<inner>)
Query* in_table_form(Query* inner, const catalog::Mart& mart, const Shape& shape) {
  const std::vector<TargetEntry*> outputs = pg::outputs_of(inner);
  for (const TargetEntry* output : outputs) {
    if (std::ranges::count(shape.columns(), std::string{output->resname}, &pg::Column::name) == 0) {
      throw broken(mart, fmt::format("Its table has no column \"{}\".", output->resname));
    }
  }

  std::vector<Node*> values;
  for (const pg::Column& column : shape.columns()) {
    const auto output = std::ranges::find(outputs, column.name, &TargetEntry::resname);
    if (output == outputs.end()) {
      throw broken(mart, fmt::format("Its query has no column \"{}\".", column.name),
                   "Drop the column, or call late_arrival.create_mart with a query that has it.");
    }
    Node* value = converted(pg::as_node(pg::call(makeVarFromTargetEntry, 1, *output)), column);
    if (value == nullptr) {
      throw broken(mart,
                   fmt::format("Its column \"{}\" cannot hold what its query gives.", column.name));
    }
    values.push_back(value);
  }
  return pg::select_from(pg::entry_for(inner, "mart"), values, nullptr);
}

Leaf leaf_for(const analysis::TableReference& scan, const std::optional<Input>& input) {
  Leaf leaf{scan, input};
  leaf.obstacle = "it has no business date";
  if (input && input->date_column) {
    leaf.date_column = pg::call(get_attnum, scan.table, input->date_column->c_str());
    leaf.obstacle = kNoMartDate;
  }
  return leaf;
}

// Whether copies can stand in for this scan.  They cover all of the watched table's rows, so the
// scan must too: not one partition, ONLY, a sample, or rows filtered by row security.
bool reads_copied_rows(const Leaf& leaf) {
  const RangeTblEntry* entry = entry_of(leaf.scan);
  return leaf.input && leaf.input->table == leaf.scan.table &&
         !(leaf.input->source && leaf.input->source->config.polling) && entry->inh &&
         entry->tablesample == nullptr && entry->securityQuals == NIL;
}

std::map<Oid, WantedColumns> columns_read_by(Query* query, const std::vector<Leaf>& leaves) {
  analysis::NeededColumns needed = analysis::needed_columns(query);
  std::map<Oid, std::set<AttrNumber>> numbers;
  for (const Leaf& leaf : leaves) numbers[leaf.scan.table].merge(needed[entry_of(leaf.scan)]);
  std::map<Oid, WantedColumns> columns;
  for (const auto& [table, own] : numbers) {
    if (auto copied = columns_to_copy(table, own)) columns[table].all = *std::move(copied);
  }
  return columns;
}

}  // namespace

std::optional<Dating> Dating::of(const analysis::Origin& origin, Oid type) {
  const std::optional<pg::DateType> read_as = pg::date_type_of(type, origin.encoding);
  if (!read_as) return std::nullopt;
  return Dating{origin.column, type, origin.encoding, *read_as, origin.map};
}

Node* Dating::expression() const {
  return pg::as_node(pg::call(makeVar, 1, column, type, -1, InvalidOid, 0));
}

DateMap Leaf::into_zone(const pg::TimeZone& zone) const {
  const auto type =
      pg::date_type_of(pg::call(get_atttype, scan.table, date_column), input.value().date_encoding);
  if (!type || !pg::has_zone(*type)) return {};
  return analysis::between_zones(pg::TimeZone::named(input.value().time_zone), zone);
}

Node* Leaf::condition_for(const DateSet& dates, const pg::TimeZone& zone) const {
  if (is_proved() && map && input) {
    return analysis::condition_for_dates({scan, date_column, pg::TimeZone::named(input->time_zone),
                                          input->date_encoding, map->parses_keys()},
                                         map->preimage(dates));
  }
  if (!dating) return nullptr;
  return analysis::condition_for_dates(
      {scan, dating->column, zone, dating->encoding, dating->map.parses_keys()},
      dating->map.preimage(dates));
}

std::optional<std::vector<pg::TableColumn>> columns_to_copy(Oid table,
                                                            const std::set<AttrNumber>& needed) {
  std::vector<pg::TableColumn> columns = pg::OpenTable{table, NoLock}.columns();
  std::erase_if(columns, [&](const pg::TableColumn& column) {
    return !needed.contains(column.number) && !needed.contains(InvalidAttrNumber);
  });
  if (std::ranges::any_of(columns, &pg::TableColumn::is_virtual)) return std::nullopt;
  return columns;
}

Expanded expand(Query* definition, const std::string& mart, const std::function<Day()>& today,
                std::size_t max_scans) {
  Query* query = pg::rewrite(pg::copy_of(definition));
  analysis::inline_ctes(query, max_scans);
  Expanded expanded{query, analysis::fix_today(query, today)};
  analysis::require_deterministic(query, mart);
  analysis::seal_views(query,
                       [](Oid view) { return catalog::sources::of_table(view).has_value(); });
  return expanded;
}

std::vector<Leaf> leaves_of(Query* expanded) {
  std::map<Oid, std::optional<Input>> inputs;
  std::vector<Leaf> leaves;
  for (const analysis::TableReference& scan : analysis::scans_of(expanded)) {
    if (!inputs.contains(scan.table)) inputs.emplace(scan.table, input_for(scan.table));
    leaves.push_back(leaf_for(scan, inputs.at(scan.table)));
  }
  return leaves;
}

void trace(std::vector<Leaf>& leaves, Query* expanded, const analysis::DateOutput& output,
           analysis::Formulas formulas) {
  for (const analysis::Origin& origin : analysis::origins_of(expanded, output, formulas)) {
    for (Leaf& leaf : leaves) {
      if (leaf.scan != origin.scan || leaf.is_proved()) continue;
      const std::optional<Dating> dating =
          Dating::of(origin, pg::call(get_atttype, leaf.scan.table, origin.column));
      const bool is_business_date =
          dating && leaf.date_column == origin.column && leaf.input &&
          dating->read_as == pg::date_type_of(dating->type, leaf.input->date_encoding);
      if (origin.obstacle.empty() && (is_business_date || !leaf.dating)) leaf.dating = dating;
      if (!is_business_date) continue;
      leaf.map = leaf.into_zone(output.zone).then(origin.map);
      leaf.obstacle = origin.obstacle;
      leaf.mixes_dates = origin.mixes_dates;
    }
  }
}

void restrict_to(Query* query, const std::vector<Leaf>& leaves, const DateSet& dates,
                 const pg::TimeZone& zone) {
  const std::vector<analysis::TableReference> scans = analysis::scans_of(query);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (Node* condition = leaves[i].condition_for(dates, zone))
      analysis::restrict_entry(scans[i].query, scans[i].entry, condition);
  }
}

std::vector<Oid> tables_of(const std::vector<Leaf>& leaves) {
  std::vector<Oid> tables;
  tables.reserve(leaves.size());
  for (const Leaf& leaf : leaves) tables.push_back(leaf.scan.table);
  std::ranges::sort(tables);
  tables.erase(std::unique(tables.begin(), tables.end()), tables.end());
  return tables;
}

MartPlan::MartPlan(catalog::Mart mart)
    : mart_{require_table(std::move(mart))},
      shape_{mart_},
      owner_{pg::owner_of(mart_.table)},
      errors_{mart_.table, "compute mart"} {
  Query* stored = definition::load(mart_.id);
  if (stored == nullptr) {
    throw broken(
        mart_,
        catalog::bindings::of_mart(mart_.id).problem.value_or(
            "Something that its query uses was dropped."),
        "Create it again, then call late_arrival.track on it or late_arrival.create_mart.");
  }
  const pg::AsRole role = as_owner();
  // current_date is the day on which the transaction began, but never earlier than the day that the
  // last run used.  Otherwise a long transaction could bring back dates that have since aged out.
  Expanded expanded = expand(stored, mart_.name, [&] {
    const Day began = shape_.zone().day_of(pg::Instant{GetCurrentTransactionStartTimestamp()});
    if (!today_)
      today_ = std::max(
          began, catalog::mart_days::of_mart(mart_.id, pg::HeldSnapshot::latest()).value_or(began));
    return *today_;
  });
  query_ = in_table_form(expanded.query, mart_, shape_);
  clock_bounds_ = std::move(expanded.clock_bounds);
  breaks_ties_ = analysis::break_ties(query_);
  leaves_ = leaves_of(query_);
  columns_read_ = columns_read_by(query_, leaves_);
  const std::optional<analysis::DateOutput> date = date_output();
  if (date) trace(leaves_, query_, *date);
  for (const analysis::ClockBound& bound : clock_bounds_) {
    if (!date || !analysis::has_day_of(query_, *date, bound.level, bound.bounded))
      analysis::refuse_current_date(mart_.name);
  }
}

std::optional<analysis::DateOutput> MartPlan::date_output() const {
  const std::optional<int> date = shape_.date();
  if (!date) return std::nullopt;
  return {{static_cast<AttrNumber>(*date + 1), mart_.config.date_encoding, shape_.zone()}};
}

analysis::ClockBound::Turn MartPlan::turn_since(Day day) const {
  const pg::AsRole role = as_owner();
  analysis::ClockBound::Turn all;
  for (const analysis::ClockBound& bound : clock_bounds_) {
    const analysis::ClockBound::Turn turn = bound.turn(day, today_.value(), shape_.zone());
    all.changed.add(turn.changed);
    all.aged_out.add(turn.aged_out);
  }
  return all;
}

const WantedColumns* MartPlan::columns_read(const Leaf& leaf) const {
  const auto columns = columns_read_.find(leaf.scan.table);
  return columns != columns_read_.end() && reads_copied_rows(leaf) ? &columns->second : nullptr;
}

bool MartPlan::has_copies_for(const Leaf& leaf, const journal::Mark& mark) const {
  const WantedColumns* columns = columns_read(leaf);
  return columns != nullptr && columns->reader_for(mark) != nullptr;
}

bool MartPlan::try_shortcut(const std::function<void()>& shortcut) const {
  const std::optional<pg::Error> error = pg::attempt(shortcut);
  if (error) pg::report(DEBUG1, "a shortcut failed", errors_.are_shown() ? error->summary() : "");
  return !error;
}

std::vector<Input> MartPlan::inputs() const {
  std::map<TableId, Input> distinct;
  for (const Leaf& leaf : leaves_) {
    if (leaf.input) distinct.emplace(leaf.input->id, *leaf.input);
  }
  std::vector<Input> inputs;
  inputs.reserve(distinct.size());
  for (const auto& [id, input] : distinct) inputs.push_back(input);
  return inputs;
}

std::vector<catalog::Source> MartPlan::polled_sources() const {
  std::vector<catalog::Source> polled;
  for (const Input& input : inputs()) {
    if (input.source && input.source->config.polling) polled.push_back(*input.source);
  }
  return polled;
}

bool MartPlan::is_subscribed() const {
  return std::ranges::all_of(leaves_, [](const Leaf& leaf) { return leaf.input.has_value(); }) &&
         std::ranges::equal(inputs(), catalog::marts::inputs_of(mart_.id), {}, &Input::id);
}

bool MartPlan::reads_whole_rows() const {
  return std::ranges::any_of(pg::all_nodes(query_), [](const Node* node) {
    const Var* column = NODE_AS(Var, node);
    return column != nullptr && column->varattno == InvalidAttrNumber;
  });
}

DateSet MartPlan::dates_affected(TableId input, const DateSet& dates) const {
  if (input == mart_.id) return shape_.date() ? dates : DateSet::everything();
  DateSet affected;
  for (const Leaf& leaf : leaves_) {
    if (leaf.input && leaf.input->id == input) affected.add(leaf.dates_affected(dates));
  }
  return affected;
}

Query* MartPlan::query() const { return pg::copy_of(query_); }

std::vector<Leaf> MartPlan::leaves_in(Query* query) const {
  std::vector<Leaf> leaves;
  for (const analysis::TableReference& scan : analysis::scans_of(query)) {
    const auto like = std::ranges::find_if(
        leaves_, [&](const Leaf& leaf) { return leaf.scan.table == scan.table; });
    leaves.push_back(leaf_for(scan, like->input));
  }
  return leaves;
}

void MartPlan::require_privileges() const {
  const pg::AsRole role{owner_};
  pg::require_privileges(query_);
}

void MartPlan::compute(const DateSet& dates, const pg::HeldSnapshot& snapshot,
                       const RowHandler& on_row) const {
  if (dates.empty()) return;
  Query* restricted = query();
  restrict_to(restricted, leaves_, dates, shape_.zone());
  // This lets each foreign partition aggregate its rows on its own server.
  const pg::SettingScope planning;
  if (!polled_sources().empty()) pg::SettingScope::set("enable_partitionwise_aggregate", "on");
  select(restricted, dates, snapshot, on_row);
}

void MartPlan::select(Query* query, const DateSet& dates, const pg::HeldSnapshot& snapshot,
                      const RowHandler& on_row) const {
  const pg::AsRole role = as_owner();
  const auto if_wanted = [&](TupleTableSlot& row) {
    if (dates.contains(shape_.date_of(row))) on_row(row);
  };
  errors_.guard([&] { pg::run_select(query, snapshot.get(), if_wanted); });
}

bool MartPlan::is_empty_on(TableId input, const DateSet& dates,
                           const pg::HeldSnapshot& snapshot) const {
  const auto leaf = std::ranges::find_if(leaves_, [&](const Leaf& candidate) {
    return candidate.input && candidate.input->id == input &&
           candidate.date_column != InvalidAttrNumber;
  });
  if (leaf == leaves_.end() || !leaf->input || !leaf->input->date_column) return false;

  // The mart's owner may be able to read the table only through a view.
  const Oid table = leaf->scan.table;
  const pg::AsRole role{pg::owner_of(table), leaf->input->time_zone};
  Query* query =
      pg::prepare_select(fmt::format("SELECT FROM {} LIMIT 1", pg::name_of(table).sql()));
  analysis::restrict_to_dates({{query, 1, table},
                               leaf->date_column,
                               pg::TimeZone::named(leaf->input->time_zone),
                               leaf->input->date_encoding},
                              dates);
  bool is_empty = true;
  pg::run_select(query, snapshot.get(), [&](TupleTableSlot& /*row*/) { is_empty = false; });
  return is_empty;
}

}  // namespace late_arrival::mart
