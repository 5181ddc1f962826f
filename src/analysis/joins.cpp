#include "analysis/joins.hpp"

#include <algorithm>

#include "pg/nodes.hpp"
#include "pg/time_zone.hpp"

extern "C" {
#include "access/transam.h"
}

namespace late_arrival::analysis {
namespace {

// The places that hold a join tree node's children.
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

// The places that hold the node and all below it.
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

// An equality that an index could answer.
bool compares_keys(const OpExpr& test) {
  return pg::call(op_mergejoinable, test.opno, pg::type_of(linitial(test.args))) &&
         pg::call(op_strict, test.opno);
}

using Suitable = bool (*)(const OpExpr&);

// Each suitable "a = b" that the condition requires, both ways round.
std::vector<Equality> equalities_in(Query* query, Node* condition,
                                    Suitable is_suitable = compares_dates) {
  std::vector<Equality> found;
  std::vector<Node*> conjuncts{pg::in_base_terms(query, condition)};
  for (std::size_t i = 0; i < conjuncts.size(); ++i) {
    if (is_andclause(conjuncts[i])) {
      std::ranges::copy(pg::items_of<Node>(castNode(BoolExpr, conjuncts[i])->args),
                        std::back_inserter(conjuncts));
    }
    const OpExpr* test = NODE_AS(OpExpr, conjuncts[i]);
    if (test == nullptr || list_length(test->args) != 2 ||
        std::string_view{pg::call(get_opname, test->opno)} != "=" || !is_suitable(*test)) {
      continue;
    }
    Node* left = pg::as_node(linitial(test->args));
    Node* right = pg::as_node(lsecond(test->args));
    found.push_back({left, right});
    found.push_back({right, left});
  }
  return found;
}

std::vector<Equality> usable_equalities(Query* query, Node* scope, Suitable is_suitable) {
  std::vector<Equality> usable;
  for (Node** place : subtree_of(&scope)) {
    Node* condition = nullptr;
    Node* filtered = *place;  // the side whose unmatched rows are dropped
    if (const auto* from = NODE_AS(FromExpr, *place)) condition = from->quals;
    if (const auto* join = NODE_AS(JoinExpr, *place);
        join != nullptr && join->jointype != JOIN_FULL) {
      condition = join->quals;
      if (join->jointype == JOIN_LEFT) filtered = join->rarg;
      if (join->jointype == JOIN_RIGHT) filtered = join->larg;
    }
    if (condition == nullptr) continue;
    for (const Equality equality : equalities_in(query, condition, is_suitable)) {
      if (lies_in(filtered, equality.other)) usable.push_back(equality);
    }
  }
  return usable;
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
  return usable_equalities(query, scope, compares_dates);
}

std::vector<Equality> key_equalities(Query* query) {
  return usable_equalities(query, pg::as_node(query->jointree), compares_keys);
}

std::vector<std::pair<Node*, Node*>> sides_of_full_join(Query* query, Node* scope,
                                                        Node* expression) {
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
    if (join->jointype != JOIN_FULL || join->quals == nullptr) return {};

    for (const auto [left, right] : equalities_in(query, join->quals)) {
      if (!lies_in(join->larg, left) || !lies_in(join->rarg, right)) continue;
      if ((pg::same_node(left, first) && pg::same_node(right, second)) ||
          (pg::same_node(left, second) && pg::same_node(right, first))) {
        return {{left, join->larg}, {right, join->rarg}};
      }
    }
    return {};
  }
  return {};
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
