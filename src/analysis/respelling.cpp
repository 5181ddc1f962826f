#include "analysis/respelling.hpp"

#include <algorithm>

#include "pg/nodes.hpp"
#include "pg/query.hpp"

extern "C" {
#include "access/stratnum.h"
#include "catalog/pg_am.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_operator.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"
#include "utils/catcache.h"
#include "utils/syscache.h"
}

namespace late_arrival::analysis::respelling {
namespace {

[[noreturn]] void refuse_form(const char* detail, const char* hint) {
  throw pg::Error{ERRCODE_FEATURE_NOT_SUPPORTED,
                  "a comparison in the mart's query cannot be stored with its operator"}
      .detail(detail)
      .hint(hint);
}

Expr* as_expr(void* node) { return static_cast<Expr*>(node); }

Node* truth(bool value) { return pg::call(makeBoolConst, value, false); }

struct Branch {
  void* when;
  void* then;
};

void require_no_set(void* expression) {
  if (!pg::call(expression_returns_set, pg::as_node(expression))) return;
  refuse_form("It compares the results of a set-returning function.",
              "Call the function in FROM, with LATERAL.");
}

Node* case_of(std::initializer_list<Branch> branches, void* otherwise) {
  Node* result = pg::call([&] {
    CaseExpr* choice = makeNode(CaseExpr);
    for (const Branch branch : branches) {
      CaseWhen* when = makeNode(CaseWhen);
      when->expr = as_expr(branch.when);
      when->result = as_expr(branch.then);
      choice->args = lappend(choice->args, when);
    }
    choice->defresult = as_expr(otherwise);
    choice->casetype = exprType(pg::as_node(otherwise));
    // Copy the tree, because the branches share their operands.
    return pg::as_node(copyObjectImpl(choice));
  });
  require_no_set(result);
  return result;
}

// The parser has made sure that the operator belongs to a B-tree family.
Oid equality_for(Oid ordering) {
  return pg::call([&] {
    Oid equality = InvalidOid;
    CatCList* families = SearchSysCacheList1(AMOPOPID, ObjectIdGetDatum(ordering));
    for (int i = 0; i < families->n_members && !OidIsValid(equality); ++i) {
      const auto* member = reinterpret_cast<Form_pg_amop>(GETSTRUCT(&families->members[i]->tuple));
      if (member->amopmethod != BTREE_AM_OID) continue;
      equality = get_opfamily_member(member->amopfamily, member->amoplefttype,
                                     member->amoprighttype, BTEqualStrategyNumber);
    }
    ReleaseSysCacheList(families);
    return equality;
  });
}

// An aggregate or a window function cannot be moved into the subquery, where it would be computed
// over the subquery's rows.
void require_movable(Node* test) {
  require_no_set(test);
  if (!pg::call(contain_aggs_of_level, test, 0) && !pg::call(contain_windowfuncs, test)) return;
  refuse_form("It compares a row that holds an aggregate or a window function with a subquery.",
              "Compute the row in a subquery of its own, and compare outside it.");
}

// Makes the join's range table entry that of a join with ON, which has all the columns of both
// sides.  It also drops the join's alias, which would hide the names of the joined tables.
void rebuild_join(Query* query, JoinExpr* join) {
  RangeTblEntry* entry = rt_fetch(join->rtindex, query->rtable);
  entry->joinaliasvars = entry->eref->colnames = entry->joinleftcols = entry->joinrightcols = NIL;
  for (Node* side : {join->larg, join->rarg}) {
    const int index = IsA(side, JoinExpr) ? castNode(JoinExpr, side)->rtindex
                                          : castNode(RangeTblRef, side)->rtindex;
    List* names = NIL;
    List* columns = NIL;
#if PG_VERSION_NUM >= 180000
    expandRTE(rt_fetch(index, query->rtable), index, 0, VAR_RETURNING_DEFAULT, -1, true, &names,
              &columns);
#else
    expandRTE(rt_fetch(index, query->rtable), index, 0, -1, true, &names, &columns);
#endif
    List*& numbers = side == join->larg ? entry->joinleftcols : entry->joinrightcols;
    for (int i = 0; i < list_length(columns); ++i) {
      if (!IsA(list_nth(columns, i), Var)) continue;  // a dropped column
      numbers = lappend_int(numbers, i + 1);
      entry->joinaliasvars = lappend(entry->joinaliasvars, list_nth(columns, i));
      entry->eref->colnames = lappend(entry->eref->colnames, list_nth(names, i));
    }
  }
  entry->joinmergedcols = 0;
  entry->alias = entry->join_using_alias = join->alias = join->join_using_alias = nullptr;
  join->usingClause = NIL;
  join->isNatural = false;
}

// The joins in the scope, each after the joins inside it.
std::vector<JoinExpr*> joins_of(void* scope) {
  pg::call(check_stack_depth);
  auto* join = NODE_AS(JoinExpr, scope);
  std::vector<Node*> parts;
  if (join != nullptr) parts = {join->larg, join->rarg};
  if (const auto* from = NODE_AS(FromExpr, scope)) parts = pg::items_of<Node>(from->fromlist);

  std::vector<JoinExpr*> joins;
  for (Node* part : parts) std::ranges::copy(joins_of(part), std::back_inserter(joins));
  if (join != nullptr) joins.push_back(join);
  return joins;
}

int count_row_constructors(Query* query) {
  return static_cast<int>(std::ranges::count_if(
      pg::all_nodes(query), [](const Node* node) { return IsA(node, RowExpr); }));
}

}  // namespace

OpExpr* compare(Oid operation, void* left, void* right) {
  return castNode(OpExpr, pg::call(make_opclause, operation, Oid{BOOLOID}, false, as_expr(left),
                                   as_expr(right), InvalidOid, InvalidOid));
}

Node* is_distinct(OpExpr* equals) {
  Node* left = pg::as_node(linitial(equals->args));
  Node* right = pg::as_node(lsecond(equals->args));
  return case_of({{pg::null_test(left, IS_NULL), pg::null_test(right, IS_NOT_NULL)},
                  {pg::null_test(right, IS_NULL), truth(true)}},
                 pg::call(make_notclause, as_expr(equals)));
}

Node* null_if(OpExpr* equals) {
  Node* value = pg::as_node(linitial(equals->args));
  Const* null = pg::call(makeNullConst, pg::type_of(value), pg::call(exprTypmod, value),
                         pg::call(get_typcollation, pg::type_of(value)));
  return case_of({{equals, null}}, value);
}

// Only the placeholder for the tested value is replaced, so any cast around it stays.
void make_searched(CaseExpr& choice, const std::vector<OpExpr*>& tests) {
  for (OpExpr* test : tests) {
    bool is_replaced = false;
    linitial(test->args) = pg::with_replaced(pg::as_node(linitial(test->args)), [&](Node* node) {
      return IsA(node, CaseTestExpr) && !std::exchange(is_replaced, true) ? pg::as_node(choice.arg)
                                                                          : nullptr;
    });
  }
  choice.arg = nullptr;
}

// The first pair that is unequal or has a NULL decides.
Node* in_order(const std::vector<OpExpr*>& pairs) {
  Node* result = pg::as_node(pairs.back());
  std::for_each(pairs.rbegin() + 1, pairs.rend(), [&](OpExpr* pair) {
    result = case_of(
        {{compare(equality_for(pair->opno), linitial(pair->args), lsecond(pair->args)), result}},
        pair);
  });
  return result;
}

void move_test_inside(SubLink& link) {
  require_movable(link.testexpr);
  Query* inner = castNode(Query, link.subselect);
  pg::call(IncrementVarSublevelsUp, pg::as_node(inner), 1, 1);
  Node* test = pg::copy_of(link.testexpr);
  pg::call(IncrementVarSublevelsUp, test, 1, 0);
  // A subquery inside the test has parameters of its own.
  test = pg::with_replaced(test, [](Node* node) -> Node* {
    const Param* output = NODE_AS(Param, node);
    if (output == nullptr) return IsA(node, SubLink) ? node : nullptr;
    return pg::as_node(pg::call(makeVar, 1, static_cast<AttrNumber>(output->paramid),
                                output->paramtype, output->paramtypmod, output->paramcollid, 0U));
  });

  Query* outer = pg::select_from(pg::entry_for(inner, "candidate"), {test}, nullptr);
  link.subselect = pg::as_node(outer);
  if (link.subLinkType == ROWCOMPARE_SUBLINK) {
    link.subLinkType = EXPR_SUBLINK;
    link.testexpr = nullptr;
  } else {
    link.testexpr = pg::as_node(compare(BooleanEqualOperator, truth(true), truth(true)));
  }
}

void make_exists(SubLink& link) {
  Query* outer = castNode(Query, link.subselect);
  outer->jointree->quals = pg::as_node(linitial_node(TargetEntry, outer->targetList)->expr);
  outer->targetList = NIL;
  link.subLinkType = EXISTS_SUBLINK;
  link.testexpr = nullptr;
}

void turn_using_into_on(Query* query) {
  const int rows_before = count_row_constructors(query);
#if PG_VERSION_NUM >= 160000
  for (Node* node : pg::all_nodes(query)) {
    if (Var* column = NODE_AS(Var, node)) column->varnullingrels = nullptr;
  }
#endif
  // Flattening a level replaces its subqueries with copies, so the next level is looked for afresh.
  for (std::size_t done = 0;; ++done) {
    std::vector<Node*> levels = pg::all_nodes(query);
    std::erase_if(levels, [](const Node* node) { return !IsA(node, Query); });
    if (done == levels.size()) break;
    pg::flatten_join_columns(castNode(Query, levels[done]));
  }
  if (count_row_constructors(query) != rows_before) {
    refuse_form("It uses a whole row of a join with USING.", "Join with ON, or name the columns.");
  }

  for (Node* node : pg::all_nodes(query)) {
    if (Var* column = NODE_AS(Var, node)) {
      column->varnosyn = column->varno;
      column->varattnosyn = column->varattno;
    }
    Query* level = NODE_AS(Query, node);
    if (level == nullptr) continue;
    for (JoinExpr* join : joins_of(level->jointree)) pg::call(rebuild_join, level, join);
  }
}

}  // namespace late_arrival::analysis::respelling
