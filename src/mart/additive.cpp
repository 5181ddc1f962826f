#include "mart/additive.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "pg/nodes.hpp"

extern "C" {
#include "access/transam.h"
#include "parser/parse_coerce.h"
}

namespace late_arrival::mart {
namespace {

// Ordered so that the additivity of a + b, or of coalesce(a, b), is the greater of the two.
enum class Additivity { zero_or_null, additive, other };

// A query, and the one that it is inside.
struct QueryLevel {
  Query* query;
  const QueryLevel* outer;

  [[nodiscard]] const QueryLevel& up(Index levels) const {
    return levels == 0 ? *this : outer->up(levels - 1);
  }
};

// A user's own function may be called "sum" and do anything.
bool is_built_in(Oid object) { return object < FirstNormalObjectId; }

bool has_number_type(const Node* value) {
  return pg::call(TypeCategory, pg::type_of(value)) == TYPCATEGORY_NUMERIC;
}

bool is_same_in_every_row(Node* value) {
  return std::ranges::none_of(pg::own_nodes(value), [](const Node* node) {
    return IsA(node, Var) || IsA(node, Aggref) || IsA(node, WindowFunc) ||
           IsA(node, GroupingFunc) || IsA(node, SubLink);
  });
}

Additivity additivity_of(const Const& constant) {
  if (constant.constisnull) return Additivity::zero_or_null;
  const pg::JsonEncoder encoder{constant.consttype};
  const pg::Value value{constant.consttype, constant.constvalue, false};
  return encoder.is_number() && pg::is_zero(encoder.to_numeric(value)) ? Additivity::zero_or_null
                                                                       : Additivity::other;
}

Additivity additivity_of(const Aggref& aggregate) {
  const std::string_view name = pg::call(get_func_name, aggregate.aggfnoid);
  const bool adds = is_built_in(aggregate.aggfnoid) && (name == "sum" || name == "count");
  return adds && aggregate.aggdistinct == NIL ? Additivity::additive : Additivity::other;
}

// Follows columns down to the aggregates that make them.  It remembers what it finds, since a WITH
// query or a mart can be reached by many ways.
class AdditivitySearch {
 public:
  std::vector<int> measures_of(const MartPlan& plan) {
    std::vector<int> positions;
    for (const int position : plan.shape().measures()) {
      if (plan.shape().encoder(position).is_number() &&
          of_output({plan.analysed_query(), nullptr}, position + 1) == Additivity::additive) {
        positions.push_back(position);
      }
    }
    return positions;
  }

 private:
  Additivity of_output(const QueryLevel& level, int number) {
    const std::pair key{level.query, number};
    if (const auto known = outputs_.find(key); known != outputs_.end()) return known->second;
    if (level.query->setOperations != nullptr)
      return outputs_[key] = of_branches(level, level.query->setOperations, number);
    const TargetEntry* output = pg::outputs_of(level.query).at(number - 1);
    return outputs_[key] = of_value(level, pg::as_node(output->expr));
  }

  Additivity of_branches(const QueryLevel& level, Node* branches, int number) {
    pg::call(check_stack_depth);
    if (const auto* branch = NODE_AS(RangeTblRef, branches)) {
      return of_output({rt_fetch(branch->rtindex, level.query->rtable)->subquery, &level}, number);
    }
    const auto* operation = castNode(SetOperationStmt, branches);
    if (operation->op != SETOP_UNION || !operation->all) return Additivity::other;
    return std::max(of_branches(level, operation->larg, number),
                    of_branches(level, operation->rarg, number));
  }

  Additivity of_value(const QueryLevel& level, Node* value) {
    pg::call(check_stack_depth);
    if (const auto* constant = NODE_AS(Const, value)) return additivity_of(*constant);
    if (const auto* aggregate = NODE_AS(Aggref, value)) return additivity_of(*aggregate);
    if (const auto* column = NODE_AS(Var, value))
      return of_column(level.up(column->varlevelsup), *column);
    if (const auto* operation = NODE_AS(OpExpr, value)) return of_operation(level, *operation);
    if (const auto* call = NODE_AS(FuncExpr, value)) return of_call(level, *call);
    if (const auto* either = NODE_AS(CoalesceExpr, value)) return of_all(level, either->args);
    if (const auto* cast = NODE_AS(RelabelType, value))
      return of_value(level, pg::as_node(cast->arg));
    if (const auto* cast = NODE_AS(CoerceToDomain, value))
      return of_value(level, pg::as_node(cast->arg));
    if (const auto* link = NODE_AS(SubLink, value); link && link->subLinkType == EXPR_SUBLINK)
      return of_output({castNode(Query, link->subselect), &level}, 1);
    return Additivity::other;
  }

  Additivity of_all(const QueryLevel& level, const List* values) {
    Additivity all = Additivity::zero_or_null;
    for (Node* value : pg::items_of<Node>(values)) all = std::max(all, of_value(level, value));
    return all;
  }

  Additivity of_operation(const QueryLevel& level, const OpExpr& operation) {
    const std::vector<Node*> operands = pg::items_of<Node>(operation.args);
    if (!is_built_in(operation.opno) || !std::ranges::all_of(operands, has_number_type))
      return Additivity::other;
    const std::string_view name = pg::call(get_opname, operation.opno);
    if (name == "+" || name == "-") return of_all(level, operation.args);
    if ((name == "*" || name == "/") && is_same_in_every_row(operands.back()))
      return of_value(level, operands.front());
    if (name == "*" && is_same_in_every_row(operands.front()))
      return of_value(level, operands.back());
    return Additivity::other;
  }

  Additivity of_call(const QueryLevel& level, const FuncExpr& call) {
    const std::vector<Node*> arguments = pg::items_of<Node>(call.args);
    if (!is_built_in(call.funcid) || arguments.empty() || !has_number_type(arguments.front()) ||
        !std::all_of(arguments.begin() + 1, arguments.end(), is_same_in_every_row)) {
      return Additivity::other;
    }
    const bool keeps_value = call.funcformat == COERCE_EXPLICIT_CAST ||
                             call.funcformat == COERCE_IMPLICIT_CAST ||
                             std::string_view{pg::call(get_func_name, call.funcid)} == "round";
    return keeps_value ? of_value(level, arguments.front()) : Additivity::other;
  }

  // `level` is the query whose FROM clause has the column.
  Additivity of_column(const QueryLevel& level, const Var& column) {
    if (column.varattno <= 0) return Additivity::other;
    const RangeTblEntry* entry = rt_fetch(column.varno, level.query->rtable);
    switch (entry->rtekind) {
      case RTE_SUBQUERY:
        return of_output({entry->subquery, &level}, column.varattno);
      case RTE_CTE:
        return of_with_query(level.up(entry->ctelevelsup), entry->ctename, column.varattno);
      case RTE_RELATION:
        return of_table_column(entry->relid, column.varattno);
      case RTE_JOIN:
        return of_value(level, pg::as_node(list_nth(entry->joinaliasvars, column.varattno - 1)));
#if PG_VERSION_NUM >= 180000
      case RTE_GROUP:
        return of_value(level, pg::as_node(list_nth(entry->groupexprs, column.varattno - 1)));
#endif
      default:
        return Additivity::other;
    }
  }

  Additivity of_with_query(const QueryLevel& owner, std::string_view name, int number) {
    for (const auto* with : pg::items_of<CommonTableExpr>(owner.query->cteList)) {
      if (name == with->ctename && !with->cterecursive)
        return of_output({castNode(Query, with->ctequery), &owner}, number);
    }
    return Additivity::other;
  }

  Additivity of_table_column(Oid table, AttrNumber number) {
    if (!tables_.contains(table)) tables_.emplace(table, additive_names_in(table));
    const std::string name = pg::call(get_attname, table, number, false);
    return tables_.at(table).contains(name) ? Additivity::additive : Additivity::other;
  }

  // It returns names, because a partition of a mart may number its columns differently.
  std::set<std::string> additive_names_in(Oid table) {
    std::set<std::string> names;
    if (const auto mart = catalog::marts::of_table(pg::with_ancestors(table).back())) {
      const MartPlan plan{*mart};
      for (const int position : measures_of(plan))
        names.insert(plan.shape().columns()[position].name);
    }
    return names;
  }

  std::map<std::pair<Query*, int>, Additivity> outputs_;
  std::map<Oid, std::set<std::string>> tables_;
};

}  // namespace

std::vector<int> additive_measures(const MartPlan& plan) {
  return AdditivitySearch{}.measures_of(plan);
}

}  // namespace late_arrival::mart
