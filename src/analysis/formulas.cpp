#include "analysis/formulas.hpp"

#include <map>
#include <memory>

#include "pg/nodes.hpp"
#include "pg/query.hpp"
#include "pg/session.hpp"

extern "C" {
#include "utils/date.h"
}

namespace late_arrival::analysis {
namespace {

// The one column that the expression reads, if it needs nothing else and both are dates.
Var* only_date_column_of(Node* expression) {
  Var* only = nullptr;
  for (Node* node : pg::all_nodes(expression)) {
    if (IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, WindowFunc) ||
        IsA(node, GroupingFunc) || IsA(node, Param)) {
      return nullptr;
    }
    Var* column = NODE_AS(Var, node);
    if (column == nullptr) continue;
    if (column->varlevelsup != 0 || (only != nullptr && !pg::same_node(only, column)))
      return nullptr;
    only = column;
  }
  const bool is_date_to_date = only != nullptr && pg::date_type_of(only->vartype) &&
                               pg::date_type_of(pg::type_of(expression));
  return is_date_to_date && !pg::call(expression_returns_set, expression) ? only : nullptr;
}

// Evaluates the expression for a block of days at a time, and remembers the results.
class Evaluator {
 public:
  Evaluator(Node* expression, const Var& column, const pg::TimeZone& zone, DateEncoding input,
            DateEncoding output)
      : column_{"value", column.vartype, column.vartypmod},
        input_type_{pg::date_type_of(column.vartype, input).value()},
        output_type_{pg::date_type_of(pg::type_of(expression), output).value()},
        zone_{zone} {
    Node* value = pg::as_node(
        pg::call(makeVar, 1, AttrNumber{2}, column.vartype, column.vartypmod, InvalidOid, 0U));
    expression_ = pg::call(nodeToString, pg::with_replaced(expression, [&](Node* node) {
                             return IsA(node, Var) ? value : nullptr;
                           }));
  }

  step::Formula::Dates operator()(Day day) {
    const Day start = clamp_day(floor_div(number_of(day), kDaysInBlock) * kDaysInBlock);
    if (!is_finite(start)) return {};
    auto block = blocks_.find(start);
    if (block == blocks_.end()) {
      Block dates(kDaysInBlock);
      const pg::AsRole as_reader{role_, zone_.name()};
      fill(dates, start, 0, kDaysInBlock);
      block = blocks_.emplace(start, std::move(dates)).first;
    }
    return block->second[day - start];
  }

 private:
  using Block = std::vector<step::Formula::Dates>;
  static constexpr std::int32_t kDaysInBlock = 512;

  [[nodiscard]] pg::Value value_at(Day day, std::int64_t time_of_day) {
    const Timestamp local = pg::midnight_of(day) + time_of_day;
    switch (input_type_) {
      case pg::DateType::date:
        return {column_.type, DateADTGetDatum(number_of(day)), false};
      case pg::DateType::timestamp:
        return {column_.type, TimestampGetDatum(local), false};
      case pg::DateType::timestamptz:
        return {column_.type, TimestampTzGetDatum(zone_.latest_at(local)), false};
      default:
        return {column_.type,
                Int64GetDatum(pg::has_zone(input_type_)
                                  ? pg::key_of_instant(input_type_, zone_.latest_at(local))
                                  : pg::key_of_day(input_type_, day, zone_)),
                false};
    }
  }

  // The expression may fail on some days, as make_date(year - 1, month, day) does on 29 February.
  // Bisecting the range finds those days, which get no date.
  void fill(Block& dates, Day start, std::int32_t from, std::int32_t to) {
    if (!pg::attempt([&] { evaluate(dates, start, from, to); }) || to - from == 1) return;
    fill(dates, start, from, (from + to) / 2);
    fill(dates, start, (from + to) / 2, to);
  }

  void evaluate(Block& dates, Day start, std::int32_t from, std::int32_t to) {
    const pg::NamedRows samples{"samples", {{"half_day", INT4OID}, column_}};
    for (std::int32_t at = from; at < to; ++at) {
      if (TIMESTAMP_NOT_FINITE(pg::midnight_of(start + at))) continue;
      samples.add(2 * at, value_at(start + at, 0));
      samples.add(2 * at + 1, value_at(start + at, USECS_PER_DAY / 2));
    }
    Node* half_day = pg::as_node(pg::call(makeVar, 1, AttrNumber{1}, INT4OID, -1, InvalidOid, 0U));
    Node* expression = pg::as_node(pg::call(stringToNode, expression_.c_str()));
    const auto keep = [&](TupleTableSlot& row) {
      const std::int32_t at = DatumGetInt32(row.tts_values[0]);
      (at % 2 == 0 ? dates[at / 2].at_midnight : dates[at / 2].at_noon) =
          pg::day_of(output_type_, {row.tts_values[1], row.tts_isnull[1]}, zone_);
    };
    pg::run_select(pg::select_from(pg::entry_for(samples), {half_day, expression}, nullptr),
                   pg::HeldSnapshot::of_transaction().get(), keep, {&samples});
  }

  pg::Column column_;
  pg::DateType input_type_;
  pg::DateType output_type_;
  pg::TimeZone zone_;
  Oid role_ = GetUserId();
  // As text, which needs no memory context.
  std::string expression_;
  std::map<Day, Block> blocks_;
};

}  // namespace

void end_with_formula(std::vector<Link>& chain, std::size_t first, const pg::TimeZone& zone,
                      DateEncoding encoding) {
  std::size_t at = first;
  while (at + 1 < chain.size() && !chain[at + 1].outward.has_doubt()) ++at;
  Node* expression = chain[at].expression;
  Var* column = IsA(expression, Var) ? nullptr : only_date_column_of(expression);
  if (column == nullptr) return;

  const DateEncoding input = encoding_at(chain, chain.size() - 1, encoding);
  const auto evaluator = std::make_shared<Evaluator>(expression, *column, zone, input,
                                                     encoding_at(chain, at, encoding));
  chain.resize(at + 1);
  chain.push_back({pg::as_node(column),
                   {step::Formula{[evaluator](Day day) { return (*evaluator)(day); }}},
                   input});
}

}  // namespace late_arrival::analysis
