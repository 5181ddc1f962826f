#include "analysis/hidden_operators.hpp"

#include <algorithm>

#include "analysis/respelling.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "utils/syscache.h"
}

namespace late_arrival::analysis {
namespace {

Oid schema_of(SysCacheIdentifier cache, Oid object, AttrNumber column) {
  return pg::call([&] { return GetSysCacheOid1(cache, column, ObjectIdGetDatum(object)); });
}

Oid schema_of_operator(Oid operation) {
  return schema_of(OPEROID, operation, Anum_pg_operator_oprnamespace);
}

// The operator of that name between two values of the type, from the type's own schema.
Oid own_operator(Oid type, const char* name) {
  const Oid schema = schema_of(TYPEOID, type, Anum_pg_type_typnamespace);
  if (schema == PG_CATALOG_NAMESPACE) return InvalidOid;
  return pg::call([&] {
    return GetSysCacheOid4(OPERNAMENSP, Anum_pg_operator_oid, CStringGetDatum(name),
                           ObjectIdGetDatum(type), ObjectIdGetDatum(type),
                           ObjectIdGetDatum(schema));
  });
}

// The comparisons under a node that are joined by AND or OR.
std::vector<OpExpr*> comparisons_in(Node* node) {
  if (auto* comparison = NODE_AS(OpExpr, node)) return {comparison};
  std::vector<OpExpr*> comparisons;
  if (const auto* logic = NODE_AS(BoolExpr, node)) {
    for (Node* part : pg::items_of<Node>(logic->args))
      std::ranges::copy(comparisons_in(part), std::back_inserter(comparisons));
  }
  return comparisons;
}

class Speller {
 public:
  explicit Speller(LostOperators lost) : lost_{lost} {}

  SpelledOut spell(Query* original) {
    Query* query = pg::rewritten(original, [&](Node* node) { return spell_node(node); });
    if (has_hidden_join_) respelling::turn_using_into_on(query);
    return {is_changed_ ? query : nullptr, had_lost_operator_};
  }

 private:
  // Gives whether the comparison must name its operator, and recovers one that was lost.
  bool inspect(OpExpr& comparison) {
    if (schema_of_operator(comparison.opno) != PG_CATALOG_NAMESPACE) return true;
    if (list_length(comparison.args) != 2) return false;
    Node* left = pg::call(strip_implicit_coercions, pg::as_node(linitial(comparison.args)));
    Node* right = pg::call(strip_implicit_coercions, pg::as_node(lsecond(comparison.args)));
    const Oid type = pg::call(getBaseType, pg::type_of(left));
    if (type != pg::call(getBaseType, pg::type_of(right))) return false;
    const Oid own = own_operator(type, pg::call(get_opname, comparison.opno));
    if (!OidIsValid(own)) return false;

    had_lost_operator_ = true;
    if (lost_ == LostOperators::recover) comparison = *respelling::compare(own, left, right);
    return true;
  }

  bool inspect_all(const std::vector<OpExpr*>& comparisons) {
    bool is_hidden = false;
    for (OpExpr* comparison : comparisons) is_hidden |= inspect(*comparison);
    is_changed_ |= is_hidden;
    return is_hidden;
  }

  Node* spell_node(Node* node) {
    if (IsA(node, DistinctExpr) || IsA(node, NullIfExpr)) {
      const auto* hidden = reinterpret_cast<OpExpr*>(node);
      OpExpr* equals =
          respelling::compare(hidden->opno, linitial(hidden->args), lsecond(hidden->args));
      if (!inspect_all({equals})) return node;
      return IsA(node, DistinctExpr) ? respelling::is_distinct(equals)
                                     : respelling::null_if(equals);
    }
    if (auto* choice = NODE_AS(CaseExpr, node); choice != nullptr && choice->arg != nullptr) {
      std::vector<OpExpr*> tests;
      for (const auto* when : pg::items_of<CaseWhen>(choice->args)) {
        std::ranges::copy(comparisons_in(pg::as_node(when->expr)), std::back_inserter(tests));
      }
      if (inspect_all(tests)) respelling::make_searched(*choice, tests);
    } else if (const auto* rows = NODE_AS(RowCompareExpr, node)) {
      std::vector<OpExpr*> pairs;
      for (const Oid operation : pg::oids_of(rows->opnos)) {
        const int at = static_cast<int>(pairs.size());
        pairs.push_back(
            respelling::compare(operation, list_nth(rows->largs, at), list_nth(rows->rargs, at)));
      }
      if (inspect_all(pairs)) return respelling::in_order(pairs);
    } else if (auto* link = NODE_AS(SubLink, node); link != nullptr && link->testexpr != nullptr) {
      // With a single operator, the text of the test names its schema already.  A CASE here is a
      // row comparison that the branch above has rewritten, since children are visited first.
      if (IsA(link->testexpr, CaseExpr) ||
          (IsA(link->testexpr, BoolExpr) && inspect_all(comparisons_in(link->testexpr)))) {
        respelling::move_test_inside(*link);
        moved_tests_.push_back(link);
      }
    } else if (const auto* join = NODE_AS(JoinExpr, node);
               join != nullptr && join->usingClause != NIL) {
      has_hidden_join_ |= inspect_all(comparisons_in(join->quals));
    } else if (const auto* from = NODE_AS(FromExpr, node)) {
      prefer_exists(from->quals);
    }
    return node;
  }

  // Turns rewritten IN tests into EXISTS, which the planner can make a join of.  EXISTS gives false
  // where IN gave NULL, but in WHERE that makes no difference.
  void prefer_exists(Node* condition) {
    if (const auto* all = NODE_AS(BoolExpr, condition); all != nullptr && all->boolop == AND_EXPR) {
      for (Node* part : pg::items_of<Node>(all->args)) prefer_exists(part);
    }
    auto* link = NODE_AS(SubLink, condition);
    if (std::ranges::count(moved_tests_, link) > 0 && link->subLinkType == ANY_SUBLINK)
      respelling::make_exists(*link);
  }

  LostOperators lost_;
  bool is_changed_ = false;
  bool has_hidden_join_ = false;
  bool had_lost_operator_ = false;
  std::vector<SubLink*> moved_tests_;
};

}  // namespace

SpelledOut spell_out_operators(Query* query, LostOperators lost) {
  return Speller{lost}.spell(query);
}

bool depends_on_search_path(Query* query) {
  SpelledOut spelled;
  const bool has_no_other_form =
      pg::attempt([&] { spelled = spell_out_operators(query, LostOperators::keep); }).has_value();
  return has_no_other_form || (spelled.query != nullptr && !spelled.had_lost_operator);
}

}  // namespace late_arrival::analysis
