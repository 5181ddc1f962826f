#include "analysis/joins.hpp"

#include <algorithm>

#include "analysis/key_flow.hpp"
#include "pg/nodes.hpp"
#include "pg/time_zone.hpp"

extern "C" {
#include "access/transam.h"
#include "utils/typcache.h"
}

namespace late_arrival::analysis {
namespace {

// The addresses of the pointers to a join tree node's children, so that a child can be replaced.
std::vector<Node**> children_of(Node* node) {
  if (auto* join = NODE_AS(JoinExpr, node)) return {&join->larg, &join->rarg};
  std::vector<Node**> children;
  if (const auto* from = NODE_AS(FromExpr, node)) {
    for (int i = 0; i < list_length(from->fromlist); ++i) {
      children.push_back(reinterpret_cast<Node**>(&list_nth_cell(from->fromlist, i)->ptr_value));
    }
  }
  return children;
}

// The same for the node itself and everything below it.
std::vector<Node**> subtree_of(Node** root) {
  std::vector<Node**> places{root};
  for (std::size_t i = 0; i < places.size(); ++i) {
    std::ranges::copy(children_of(*places[i]), std::back_inserter(places));
  }
  return places;
}

bool refers_to(const Node* node, int entry) {
  const auto* reference = NODE_AS(RangeTblRef, node);
  return reference != nullptr && reference->rtindex == entry;
}

bool contains(Node* scope, int entry) {
  return std::ranges::any_of(subtree_of(&scope),
                             [&](Node** place) { return refers_to(*place, entry); });
}

// The entries that an expression reads, if it reads only its own query level's.
std::vector<int> entries_in(Node* expression) {
  std::vector<int> entries;
  for (Node* node : pg::all_nodes(expression)) {
    const Var* column = NODE_AS(Var, node);
    if (IsA(node, SubLink) || (column != nullptr && column->varlevelsup != 0)) return {};
    if (column != nullptr) entries.push_back(column->varno);
  }
  return entries;
}

bool lies_in(Node* scope, Node* expression) {
  const std::vector<int> entries = entries_in(expression);
  return !entries.empty() &&
         std::ranges::all_of(entries, [&](int entry) { return contains(scope, entry); });
}

bool compares_dates(const OpExpr& test) {
  return test.opno < FirstUnpinnedObjectId && pg::date_type_of(pg::type_of(linitial(test.args))) &&
         pg::date_type_of(pg::type_of(lsecond(test.args)));
}

// Whether it is the equality that the operands' own type and collation have.
bool compares_keys(const OpExpr& test) {
  Node* left = pg::as_node(linitial(test.args));
  Node* right = pg::as_node(lsecond(test.args));
  if (!are_comparable_keys(pg::type_of(left), pg::type_of(right))) return false;
  if (pg::type_of(left) != pg::type_of(right)) return test.opno < FirstUnpinnedObjectId;
  const auto is_firm = [](Oid collation) {
    return OidIsValid(collation) && pg::call(get_collation_isdeterministic, collation);
  };
  const auto compares_alike = [&](Node* operand) {
    const Oid own = pg::call(exprCollation, operand);
    return own == test.inputcollid || (is_firm(own) && is_firm(test.inputcollid));
  };
  return test.opno == pg::call(lookup_type_cache, pg::type_of(left), TYPECACHE_EQ_OPR)->eq_opr &&
         pg::call(op_strict, test.opno) && compares_alike(left) && compares_alike(right);
}

using Suitable = bool (*)(const OpExpr&);

const OpExpr* as_equality(const Node* condition, Suitable is_suitable) {
  const OpExpr* test = NODE_AS(OpExpr, condition);
  const bool is_one = test != nullptr && list_length(test->args) == 2 &&
                      std::string_view{pg::call(get_opname, test->opno)} == "=";
  return is_one && is_suitable(*test) ? test : nullptr;
}

// Flattens nested ANDs into a list of operands.  With `through_or`, it flattens ORs too.
std::vector<Node*> operands_in(Node* condition, bool through_or = false) {
  std::vector<Node*> operands;
  for (std::vector<Node*> rest{condition}; !rest.empty();) {
    Node* next = rest.back();
    rest.pop_back();
    if (is_andclause(next) || (through_or && is_orclause(next))) {
      std::ranges::reverse_copy(pg::items_of<Node>(castNode(BoolExpr, next)->args),
                                std::back_inserter(rest));
    } else if (next != nullptr) {
      operands.push_back(next);
    }
  }
  return operands;
}

// The conditions that must hold if this one does.  "(a AND b) OR (a AND c)" requires a, as well as
// itself.
std::vector<Node*> requirements_in(Node* condition) {
  std::vector<Node*> required = operands_in(condition);
  for (Node* operand : operands_in(condition)) {
    if (!is_orclause(operand)) continue;
    const std::vector<Node*> arms = pg::items_of<Node>(castNode(BoolExpr, operand)->args);
    for (Node* candidate : operands_in(arms.front())) {
      const auto requires_it = [&](Node* arm) {
        return std::ranges::any_of(operands_in(arm),
                                   [&](Node* other) { return pg::same_node(other, candidate); });
      };
      if (std::ranges::all_of(arms, requires_it)) required.push_back(candidate);
    }
  }
  return required;
}

// Each suitable "a = b" that the condition requires, both ways round.
std::vector<Equality> equalities_in(Query* query, Node* condition, Suitable is_suitable) {
  std::vector<Equality> found;
  for (const Node* required : requirements_in(pg::in_base_terms(query, condition))) {
    const OpExpr* test = as_equality(required, is_suitable);
    if (test == nullptr) continue;
    Node* left = pg::as_node(linitial(test->args));
    Node* right = pg::as_node(lsecond(test->args));
    found.push_back({left, right});
    found.push_back({right, left});
  }
  return found;
}

// A condition of the join tree, and the scope whose rows it drops if they do not meet it.
struct Filter {
  Node* condition;
  Node* filtered;
};

std::vector<Filter> filters_in(Node* scope) {
  std::vector<Filter> filters;
  for (Node** place : subtree_of(&scope)) {
    Filter filter{nullptr, *place};
    if (const auto* from = NODE_AS(FromExpr, *place)) filter.condition = from->quals;
    if (const auto* join = NODE_AS(JoinExpr, *place);
        join != nullptr && join->jointype != JOIN_FULL) {
      filter.condition = join->quals;
      if (join->jointype == JOIN_LEFT) filter.filtered = join->rarg;
      if (join->jointype == JOIN_RIGHT) filter.filtered = join->larg;
    }
    if (filter.condition != nullptr) filters.push_back(filter);
  }
  return filters;
}

std::vector<std::pair<Equality, Node*>> usable_equalities(Query* query, Node* scope,
                                                          Suitable is_suitable) {
  std::vector<std::pair<Equality, Node*>> usable;
  for (const auto [condition, filtered] : filters_in(scope)) {
    for (const Equality equality : equalities_in(query, condition, is_suitable)) {
      if (lies_in(filtered, equality.other)) usable.emplace_back(equality, filtered);
    }
  }
  return usable;
}

std::vector<JoinSides> equalities_of_full_join(Query* query, const JoinExpr& join,
                                               Suitable is_suitable) {
  std::vector<JoinSides> found;
  for (const auto [left, right] : equalities_in(query, join.quals, is_suitable)) {
    if (lies_in(join.larg, left) && lies_in(join.rarg, right))
      found.push_back({{left, join.larg}, {right, join.rarg}});
  }
  return found;
}

JoinSides sides_behind(Query* query, Node* scope, Node* expression, Suitable is_suitable) {
  const auto* either = NODE_AS(CoalesceExpr, expression);
  if (either == nullptr || list_length(either->args) != 2) return {};
  Node* first = pg::as_node(linitial(either->args));
  Node* second = pg::as_node(lsecond(either->args));

  for (Node** place : subtree_of(&scope)) {
    const JoinExpr* join = NODE_AS(JoinExpr, *place);
    if (join == nullptr || join->jointype == JOIN_INNER) continue;
    // Below any other outer join, the full join's own rows can be replaced with NULLs.
    const bool preserved_by_it = (join->jointype == JOIN_LEFT && lies_in(join->larg, expression)) ||
                                 (join->jointype == JOIN_RIGHT && lies_in(join->rarg, expression));
    if (preserved_by_it || !lies_in(*place, expression)) continue;
    if (join->jointype != JOIN_FULL) return {};

    for (const JoinSides& sides : equalities_of_full_join(query, *join, is_suitable)) {
      const Node* left = sides.front().first;
      const Node* right = sides.back().first;
      if ((pg::same_node(left, first) && pg::same_node(right, second)) ||
          (pg::same_node(left, second) && pg::same_node(right, first))) {
        return sides;
      }
    }
    return {};
  }
  return {};
}

// The condition, if it orders or equates two dates or timestamps.
OpExpr* as_date_comparison(Node* condition) {
  OpExpr* test = NODE_AS(OpExpr, condition);
  if (test == nullptr || list_length(test->args) != 2 || !compares_dates(*test) ||
      pg::is_key(pg::date_type_of(pg::type_of(linitial(test->args))).value())) {
    return nullptr;
  }
  return std::string_view{pg::call(get_opname, test->opno)} != "<>" ? test : nullptr;
}

// In the test of an IN, Params stand for the subquery's columns.  This replaces them with the
// subquery's own expressions.
Node* with_outputs_of(Query* subquery, Node* operand) {
  return pg::with_replaced(operand, [&](Node* node) -> Node* {
    const Param* output = NODE_AS(Param, node);
    if (output == nullptr) return nullptr;
    return pg::in_base_terms(subquery, pg::outputs_of(subquery).at(output->paramid - 1)->expr);
  });
}

}  // namespace

std::vector<int> entries_in_from_clause(Query* query) {
  std::vector<int> entries;
  Node* top = pg::as_node(query->jointree);
  for (Node** place : subtree_of(&top)) {
    if (const auto* reference = NODE_AS(RangeTblRef, *place)) entries.push_back(reference->rtindex);
  }
  std::ranges::sort(entries);
  return entries;
}

bool is_nullable(Node* scope, int entry) {
  return std::ranges::any_of(subtree_of(&scope), [&](Node** place) {
    const JoinExpr* join = NODE_AS(JoinExpr, *place);
    if (join == nullptr || join->jointype == JOIN_INNER) return false;
    return (join->jointype != JOIN_LEFT && contains(join->larg, entry)) ||
           (join->jointype != JOIN_RIGHT && contains(join->rarg, entry));
  });
}

std::vector<Equality> date_equalities(Query* query, Node* scope) {
  std::vector<Equality> equalities;
  for (const auto& [equality, filtered] : usable_equalities(query, scope, compares_dates))
    equalities.push_back(equality);
  return equalities;
}

std::vector<Inequality> date_inequalities(Query* query, Node* scope) {
  std::vector<Inequality> found;
  for (const auto [condition, filtered] : filters_in(scope)) {
    for (Node* required : operands_in(condition)) {
      const OpExpr* test = as_date_comparison(required);
      const std::string_view name = test != nullptr ? pg::call(get_opname, test->opno) : "=";
      if (name == "=") continue;
      Node* left = pg::in_base_terms(query, linitial(test->args));
      Node* right = pg::in_base_terms(query, lsecond(test->args));
      const bool is_left_less = name.front() == '<';
      if (lies_in(filtered, left)) found.push_back({right, left, is_left_less, name.size() == 1});
      if (lies_in(filtered, right)) found.push_back({left, right, !is_left_less, name.size() == 1});
    }
  }
  return found;
}

std::vector<OpExpr*> date_comparisons(Query* query) {
  std::vector<OpExpr*> found;
  for (const Filter filter : filters_in(pg::as_node(query->jointree))) {
    for (Node* required : operands_in(filter.condition)) {
      if (OpExpr* test = as_date_comparison(required)) found.push_back(test);
    }
  }
  return found;
}

std::vector<std::pair<Equality, Node*>> key_equalities(Query* query) {
  return usable_equalities(query, pg::as_node(query->jointree), compares_keys);
}

std::vector<Membership> key_memberships(Query* query) {
  std::vector<Membership> found;
  for (const Filter filter : filters_in(pg::as_node(query->jointree))) {
    for (const Node* operand : operands_in(filter.condition, true)) {
      const SubLink* link = NODE_AS(SubLink, operand);
      if (link == nullptr || link->subLinkType != ANY_SUBLINK) continue;
      auto* subquery = castNode(Query, link->subselect);
      for (const Node* comparison : operands_in(link->testexpr)) {
        const OpExpr* test = as_equality(comparison, compares_keys);
        if (test == nullptr) continue;
        found.push_back({pg::in_base_terms(query, linitial(test->args)), subquery,
                         with_outputs_of(subquery, pg::as_node(lsecond(test->args)))});
      }
    }
  }
  return found;
}

JoinSides sides_of_full_join(Query* query, Node* scope, Node* expression) {
  return sides_behind(query, scope, expression, compares_dates);
}

JoinSides key_sides_of_full_join(Query* query, Node* scope, Node* expression) {
  return sides_behind(query, scope, expression, compares_keys);
}

std::vector<JoinSides> keys_of_full_joins(Query* query) {
  std::vector<JoinSides> found;
  std::vector<Node*> kept{pg::as_node(query->jointree)};
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const JoinExpr* join = NODE_AS(JoinExpr, kept[i]);
    if (join == nullptr || join->jointype == JOIN_INNER) {
      for (Node** child : children_of(kept[i])) kept.push_back(*child);
    } else if (join->jointype != JOIN_FULL) {
      kept.push_back(join->jointype == JOIN_LEFT ? join->larg : join->rarg);
    } else {
      std::ranges::copy(equalities_of_full_join(query, *join, compares_keys),
                        std::back_inserter(found));
    }
  }
  return found;
}

Node* condition_on_entry(Query* query, int entry) {
  const auto reads_it_alone = [&](Node* condition) {
    const std::vector<int> entries = entries_in(condition);
    return !entries.empty() && std::ranges::count(entries, entry) == std::ssize(entries) &&
           std::ranges::none_of(pg::own_nodes(condition), [](const Node* node) {
             const Var* column = NODE_AS(Var, node);
             return IsA(node, Aggref) || (column != nullptr && column->varattno <= 0);
           });
  };
  Node* all = nullptr;
  for (const auto [condition, filtered] : filters_in(pg::as_node(query->jointree))) {
    if (!contains(filtered, entry) || is_nullable(filtered, entry)) continue;
    for (Node* required : requirements_in(pg::in_base_terms(query, condition))) {
      if (reads_it_alone(required)) all = pg::call(make_and_qual, all, required);
    }
  }
  return all;
}

void restrict_entry(Query* query, int entry, Node* condition) {
  Node* top = pg::as_node(query->jointree);
  if (!is_nullable(top, entry)) {
    query->jointree->quals = pg::call(make_and_qual, query->jointree->quals, condition);
    return;
  }
  for (Node** place : subtree_of(&top)) {
    if (!refers_to(*place, entry)) continue;
    *place = pg::call([&] { return pg::as_node(makeFromExpr(lappend(NIL, *place), condition)); });
  }
}

}  // namespace late_arrival::analysis
