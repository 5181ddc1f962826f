#include "setup/inference.hpp"

#include <algorithm>
#include <tuple>

#include "analysis/grain.hpp"
#include "analysis/grouping.hpp"
#include "mart/definition.hpp"
#include "pg/nodes.hpp"
#include "pg/sorter.hpp"

extern "C" {
#include "optimizer/clauses.h"
}

namespace late_arrival::setup {
namespace {

using Positions = std::vector<std::size_t>;

std::optional<analysis::Key> key_of_table(Oid table) {
  const std::optional<catalog::Mart> mart = catalog::marts::of_table(table);
  if (!mart) return analysis::primary_key_of(table);
  analysis::Key key;
  for (const std::string& name : mart->config.grain)
    key.insert(pg::call(get_attnum, table, name.c_str()));
  return key;
}

Positions infer_grain(Query* expanded, const std::string& mart) {
  const std::optional<analysis::Key> key = analysis::infer_key(expanded, key_of_table);
  if (!key) {
    throw pg::Error{ERRCODE_INVALID_OBJECT_DEFINITION,
                    fmt::format("mart \"{}\" has no unique grain", mart)}
        .detail(
            "Its query does not select all the columns of a GROUP BY, a DISTINCT or a primary key.")
        .hint("Pass the columns that identify a row as \"grain\".");
  }
  Positions grain;
  for (const AttrNumber output : *key) grain.push_back(output - 1);
  return grain;
}

void warn_of_ambiguous_nulls(Query* expanded, const pg::TimeZone& zone, const std::string& mart) {
  const std::optional<std::string> column = analysis::column_with_ambiguous_nulls(expanded, zone);
  if (!column) return;
  pg::report(
      WARNING, fmt::format("grain of mart \"{}\" may not stay unique", mart),
      fmt::format("If {} is ever NULL, its group will look like a subtotal, and runs will fail.",
                  column->empty() ? "a grouping column" : fmt::format("\"{}\"", *column)),
      "Select GROUPING() of it too, or make the column NOT NULL.");
}

std::vector<mart::Leaf> traced_to(Query* expanded, std::vector<mart::Leaf> leaves,
                                  std::size_t position, DateEncoding encoding,
                                  const pg::TimeZone& zone) {
  mart::trace(leaves, expanded, {static_cast<AttrNumber>(position + 1), encoding, zone});
  return leaves;
}

// The encoding of an integer output column: that of the source whose business date it comes from.
DateEncoding encoding_of(Query* expanded, const std::vector<mart::Leaf>& leaves,
                         std::size_t position, const pg::TimeZone& zone) {
  const auto type = pg::date_type_of(pg::type_of(pg::outputs_of(expanded).at(position)->expr));
  for (std::size_t i = 0; type && pg::is_key(*type) && i < leaves.size(); ++i) {
    const std::optional<mart::Input>& input = leaves[i].input;
    if (input && traced_to(expanded, leaves, position, input->date_encoding, zone)[i].map)
      return input->date_encoding;
  }
  return DateEncoding::yyyymmdd;
}

// Chooses the date column.  It prefers the column that can be traced to the business dates of the
// most tables, and then the one with the finest period: day before month.  If none can be traced,
// it takes a date column of the grain.
std::optional<std::size_t> infer_date(Query* expanded, const std::vector<mart::Leaf>& leaves,
                                      const std::vector<pg::Column>& columns,
                                      const Positions& grain, const pg::TimeZone& zone) {
  std::optional<std::size_t> best;
  std::tuple<int, bool, int, bool> best_merit;
  for (std::size_t position = 0; position < columns.size(); ++position) {
    const std::optional<pg::DateType> type = pg::date_type_of(columns[position].type);
    if (!type) continue;
    const std::vector<mart::Leaf> traced =
        traced_to(expanded, leaves, position, encoding_of(expanded, leaves, position, zone), zone);
    const auto origin =
        std::ranges::find_if(traced, [](const mart::Leaf& leaf) { return leaf.map.has_value(); });
    const bool is_traced = origin != traced.end();
    const bool is_key = std::ranges::count(grain, position) > 0;
    const auto proved = static_cast<int>(std::ranges::count_if(traced, &mart::Leaf::is_proved));
    if (proved == 0 && (!is_key || (!is_traced && pg::is_key(*type)))) continue;

    const Bucket bucket =
        is_traced ? origin->map.value_or(DateMap{}).coarsest_bucket() : Bucket::day;
    const std::tuple merit{proved, is_traced, -static_cast<int>(bucket), is_key};
    if (!best || merit > best_merit) std::tie(best, best_merit) = std::pair{position, merit};
  }
  return best;
}

pg::Error unfit(const pg::Column& column, const std::string& mart, const char* role,
                const char* hint) {
  return pg::Error{ERRCODE_DATATYPE_MISMATCH,
                   fmt::format(R"(column "{}" of mart "{}" cannot be {})", column.name, mart, role)}
      .detail(fmt::format("It has type {}.", pg::call(format_type_be, column.type)))
      .hint(hint);
}

// Any integer column could hold dates, but naming an aggregate such as count(*) is surely a
// mistake.
void require_no_integer_measure(const pg::Column& column, std::size_t position, Query* expanded,
                                const std::string& mart) {
  if (!pg::is_key(pg::date_type_of(column.type).value_or(pg::DateType::date))) return;
  if (!pg::call(contain_agg_clause, pg::as_node(pg::outputs_of(expanded).at(position)->expr)))
    return;
  throw unfit(column, mart, "its date column", "Name a column that the query groups by.");
}

}  // namespace

std::string time_zone_of(const std::vector<mart::Leaf>& leaves) {
  const mart::Input* undated_mart = nullptr;
  for (const mart::Leaf& leaf : leaves) {
    if (leaf.input && leaf.input->date_column) return leaf.input->time_zone;
    if (leaf.input && !leaf.input->source) undated_mart = &*leaf.input;
  }
  return undated_mart != nullptr ? undated_mart->time_zone : "UTC";
}

DateEncoding date_encoding_of(const catalog::MartConfig& config, Query* expanded,
                              const std::vector<mart::Leaf>& leaves) {
  const std::vector<std::string> names = pg::names_of(mart::definition::columns_of(expanded));
  const auto date = std::ranges::find(names, config.date_column);
  if (date == names.end()) return DateEncoding::yyyymmdd;
  return encoding_of(expanded, leaves, date - names.begin(), pg::TimeZone::named(config.time_zone));
}

void infer_keys(catalog::MartConfig& config, const Keys& given, Query* expanded,
                const std::vector<mart::Leaf>& leaves, const std::string& mart) {
  const std::vector<pg::Column> columns = mart::definition::columns_of(expanded);
  const auto position_of = [&](const std::string& name) {
    return pg::match_name(name, pg::names_of(columns), fmt::format("mart \"{}\"", mart));
  };

  Positions grain;
  if (given.grain) {
    std::ranges::transform(*given.grain, std::back_inserter(grain), position_of);
  } else {
    grain = infer_grain(expanded, mart);
    warn_of_ambiguous_nulls(expanded, pg::TimeZone::named(config.time_zone), mart);
  }
  const std::optional<std::size_t> date =
      given.date_column
          ? position_of(*given.date_column)
          : infer_date(expanded, leaves, columns, grain, pg::TimeZone::named(config.time_zone));
  config.date_column.reset();
  if (date) {
    if (!pg::date_type_of(columns[*date].type)) {
      throw unfit(columns[*date], mart, "its date column",
                  "Name a date, timestamp or timestamptz column, or an integer one like 20240312.");
    }
    require_no_integer_measure(columns[*date], *date, expanded, mart);
    config.date_column = columns[*date].name;
    grain.insert(grain.begin(), *date);
  }

  config.date_encoding = date_encoding_of(config, expanded, leaves);
  config.grain.clear();
  for (const std::size_t position : grain) {
    const pg::Column& column = columns[position];
    if (!pg::is_sortable(column.type)) {
      throw unfit(column, mart, "part of its grain", "Cast it to a type that can be sorted.");
    }
    if (std::ranges::count(config.grain, column.name) == 0) config.grain.push_back(column.name);
  }
}

}  // namespace late_arrival::setup
