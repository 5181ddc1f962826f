#include "analysis/lineage.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "analysis/date_bounds.hpp"
#include "analysis/date_expression.hpp"
#include "analysis/formulas.hpp"
#include "analysis/grouping.hpp"
#include "analysis/joins.hpp"
#include "analysis/windows.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "rewrite/rewriteManip.h"
}

namespace late_arrival::analysis {
namespace {

// What the search has found so far: how the day of the current expression becomes the result's day.
struct Path {
  // How the expression is read, if it is an integer.
  DateEncoding encoding;
  DateMap map = {};
  std::string obstacle = {};
  bool mixes_dates = false;

  [[nodiscard]] Path from(const DateMap& inner) const {
    return {encoding, inner.then(map), obstacle, mixes_dates};
  }
  [[nodiscard]] Path from(const Link& link) const {
    return {link.encoding.value_or(encoding), link.outward.then(map), obstacle, mixes_dates};
  }
  void block(const char* reason) {
    if (obstacle.empty()) obstacle = reason;
  }
  void mix(const char* reason) {
    block(reason);
    mixes_dates = true;
  }
};

bool has_limit(const Query& query) {
  const Const* count = NODE_AS(Const, query.limitCount);
  const bool unlimited = query.limitCount == nullptr || (count != nullptr && count->constisnull);
  return !unlimited || query.limitOffset != nullptr;
}

// Whether seal_views() marked the entry.  It borrows `self_reference`, which the server does not
// use for a subquery, and which survives copying the tree.
bool is_sealed(const RangeTblEntry& entry) {
  return entry.rtekind == RTE_SUBQUERY && entry.self_reference;
}

// The view that a subquery was expanded from, if any.
Oid view_behind(const RangeTblEntry& entry) {
  if (entry.rtekind != RTE_SUBQUERY) return InvalidOid;
#if PG_VERSION_NUM >= 160000
  return entry.relid;
#else
  if (entry.subquery->rtable == NIL) return InvalidOid;
  const auto* first = linitial_node(RangeTblEntry, entry.subquery->rtable);
  return first->rtekind == RTE_RELATION && first->relkind == RELKIND_VIEW ? first->relid
                                                                          : InvalidOid;
#endif
}

Oid table_of(const RangeTblEntry& entry) {
  if (is_sealed(entry)) return view_behind(entry);
  // An expanded view leaves an entry behind, for its privileges.
  return entry.rtekind == RTE_RELATION && entry.relkind != RELKIND_VIEW ? entry.relid : InvalidOid;
}

class Tracer {
 public:
  Tracer(const pg::TimeZone& zone, Formulas formulas) : zone_{zone}, formulas_{formulas} {}

  void trace_output(Query* query, AttrNumber output, Path path) {
    pg::call(check_stack_depth);
    const TargetEntry* target = pg::call(get_tle_by_resno, query->targetList, output);
    if (target == nullptr) return;
    if (has_limit(*query)) path.mix("LIMIT or OFFSET chooses among the rows of all dates");
    if (query->setOperations != nullptr) {
      trace_branches(query, query->setOperations, output, pg::type_of(target->expr), path);
      return;
    }

    std::vector<Link> chain = chain_of(pg::in_base_terms(query, target->expr), zone_);
    if (is_null_in_subtotals(query, chain.front().expression, zone_)) {
      path.block("a grouping set adds up all dates");
    }
    if (query->hasDistinctOn && !is_distinct_on(query, chain, zone_)) {
      path.mix("DISTINCT ON chooses among the rows of all dates");
    }
    const std::optional<std::size_t> below_windows =
        add_window_reach(query, chain, zone_, path.encoding);
    if (!below_windows) path.mix("a window function reads across all dates");
    if (formulas_ == Formulas::included)
      end_with_formula(chain, below_windows.value_or(0), zone_, path.encoding);
    Node* from = pg::as_node(query->jointree);
    if (const auto start = start_of_series(query, from, chain.back().expression, zone_)) {
      std::vector<Link> rest = chain_of(start->expression, zone_);
      rest.front() = *start;
      chain.insert(chain.end(), rest.begin(), rest.end());
    }

    // Join conditions apply before window functions do.  So the links outside the innermost one
    // that a window changed only extend the path, and are not matched against those conditions.
    const auto first = chain.begin() + static_cast<std::ptrdiff_t>(below_windows.value_or(0));
    for (auto link = chain.begin(); link != first; ++link) path = path.from(*link);
    trace_in_scope(query, from, {first, chain.end()}, path);
  }

  std::vector<Origin> take() { return std::move(origins_); }
  [[nodiscard]] const auto& same_days() const { return same_days_; }

 private:
  void trace_branches(Query* query, Node* operation, AttrNumber output, Oid type,
                      const Path& path) {
    pg::call(check_stack_depth);
    if (const auto* both = NODE_AS(SetOperationStmt, operation)) {
      // Each level converts its branches to a type of its own.
      const Oid own_type = list_nth_oid(both->colTypes, output - 1);
      if (const std::optional<DateMap> map = conversion(own_type, type, zone_)) {
        trace_branches(query, both->larg, output, own_type, path.from(*map));
        trace_branches(query, both->rarg, output, own_type, path.from(*map));
      }
      return;
    }
    Query* branch = rt_fetch(castNode(RangeTblRef, operation)->rtindex, query->rtable)->subquery;
    const TargetEntry* target = pg::call(get_tle_by_resno, branch->targetList, output);
    if (const std::optional<DateMap> map = conversion(pg::type_of(target->expr), type, zone_)) {
      trace_output(branch, output, path.from(*map));
    }
  }

  // Follows a chain down to its column.  Then it follows the scope's conditions from each link to
  // the expressions that are equal or near to it, and from those in turn.
  void trace_in_scope(Query* query, Node* scope, const std::vector<Link>& chain, Path path) {
    const Var* base = NODE_AS(Var, chain.back().expression);
    const auto sides = sides_of_full_join(query, scope, chain.back().expression);
    if (base == nullptr && sides.empty()) return;
    if (base != nullptr && is_nullable(scope, base->varno)) {
      path.block("the date comes from the optional side of an outer join");
    }

    std::vector<std::pair<Node*, Path>> known;
    const auto learn = [&](const std::vector<Link>& links, Path way) {
      for (const Link& link : links) {
        known.emplace_back(link.expression, way = way.from(link));
        if (way.obstacle.empty() && way.map.as_bucket() == Bucket::day)
          same_days_.emplace_back(query, link.expression);
      }
      trace_column(query, links.back().expression, way);
    };
    learn(chain, path);
    for (const auto& [operand, side] : sides) {
      trace_in_scope(query, side, chain_of(operand, zone_), known.back().second);
    }

    const std::vector<Equality> equalities = date_equalities(query, scope);
    const auto is_known = [&](const Node* expression) {
      return std::ranges::any_of(
          known, [&](const auto& entry) { return pg::same_node(entry.first, expression); });
    };
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is read
    for (std::size_t i = 0; i < known.size(); ++i) {
      for (const auto [from, other] : equalities) {
        if (is_known(other)) continue;
        const std::optional<DateMap> back = way_back(from, known[i].first);
        const std::optional<DateMap> across = back ? equal_days(other, from) : std::nullopt;
        if (back && across)
          learn(chain_of(other, zone_), known[i].second.from(across->then(*back)));
      }
      for (const Link& near : bounded_by(query, scope, known[i].first, zone_)) {
        if (!is_known(near.expression))
          learn(chain_of(near.expression, zone_), known[i].second.from(near));
      }
    }
  }

  // The map from the day of `outer` to the day of `inner`, if `outer` only converts or shifts it.
  // From "day - 7" to "day", it adds 7.
  [[nodiscard]] std::optional<DateMap> way_back(Node* outer, const Node* inner) const {
    DateMap outward;
    for (const Link& link : chain_of(outer, zone_)) {
      outward = link.outward.then(outward);
      if (pg::same_node(link.expression, inner)) return outward.shifted_back();
    }
    return std::nullopt;
  }

  // The map between the days of two values that compare as equal.  The comparison converts
  // whichever operand is not a timestamptz, and in some zones that can change the day.
  [[nodiscard]] std::optional<DateMap> equal_days(const Node* from, const Node* to) const {
    const std::optional<DateMap> forth = conversion(pg::type_of(from), pg::type_of(to), zone_);
    const std::optional<DateMap> back = conversion(pg::type_of(to), pg::type_of(from), zone_);
    if (!forth || !back) return std::nullopt;
    return back->as_bucket() ? *forth : DateMap{step::AddDays{-1, 1}};
  }

  void trace_column(Query* query, const Node* expression, const Path& path) {
    const Var* column = NODE_AS(Var, expression);
    if (column == nullptr || column->varlevelsup != 0 || column->varattno <= 0) return;
    const RangeTblEntry* entry = rt_fetch(column->varno, query->rtable);
    const Oid table = table_of(*entry);
    if (OidIsValid(table) || entry->rtekind == RTE_NAMEDTUPLESTORE) {
      origins_.push_back({{query, column->varno, table},
                          column->varattno,
                          path.encoding,
                          path.map,
                          path.obstacle,
                          path.mixes_dates});
    } else if (entry->rtekind == RTE_SUBQUERY) {
      trace_output(entry->subquery, column->varattno, path);
    }
  }

  const pg::TimeZone& zone_;
  Formulas formulas_;
  std::vector<Origin> origins_;
  // The expressions that have the result's day.
  std::vector<std::pair<const Query*, const Node*>> same_days_;
};

void replace_with_subquery(RangeTblEntry& entry, const CommonTableExpr& cte, int depth) {
  entry.subquery = castNode(Query, pg::copy_of(cte.ctequery));
  if (depth > 0) pg::call(IncrementVarSublevelsUp, pg::as_node(entry.subquery), depth, 1);
  entry.rtekind = RTE_SUBQUERY;
  // MATERIALIZED may be there to keep a condition from rows on which it would fail.
  entry.security_barrier = cte.ctematerialized == CTEMaterializeAlways;
  entry.ctename = nullptr;
  entry.ctelevelsup = 0;
  entry.coltypes = entry.coltypmods = entry.colcollations = NIL;
}

Query* next_with_ctes(Query* tree) {
  for (Node* node : pg::all_nodes(tree)) {
    Query* query = NODE_AS(Query, node);
    if (query != nullptr && query->cteList != NIL && !query->hasRecursive) return query;
  }
  return nullptr;
}

// How many tables the query would read with its WITH queries inlined.
// `sizes` has that number for each WITH query in scope.
double scans_when_inlined(Query* query, std::map<std::string, double> sizes) {
  pg::call(check_stack_depth);
  std::vector<Query*> subqueries = pg::subqueries_of(query);
  for (const auto* cte : pg::items_of<CommonTableExpr>(query->cteList)) {
    auto* own = castNode(Query, cte->ctequery);
    const double size = query->hasRecursive ? 1 : scans_when_inlined(own, sizes);
    sizes[cte->ctename] = size;
    std::erase(subqueries, own);
  }
  double scans = 0;
  for (Query* subquery : subqueries) scans += scans_when_inlined(subquery, sizes);
  for (const auto* entry : pg::items_of<RangeTblEntry>(query->rtable)) {
    scans += entry->rtekind == RTE_CTE      ? sizes[entry->ctename]
             : OidIsValid(table_of(*entry)) ? 1
                                            : 0;
  }
  return std::max(scans, 1.0);
}

}  // namespace

void inline_ctes(Query* query, std::size_t max_scans) {
  if (next_with_ctes(query) == nullptr ||
      scans_when_inlined(query, {}) >
          static_cast<double>(std::max(max_scans, 2 * scans_of(query).size()))) {
    return;
  }
  while (Query* owner = next_with_ctes(query)) {
    const auto* cte = linitial_node(CommonTableExpr, owner->cteList);
    owner->cteList = pg::call(list_delete_first, owner->cteList);
    for (const auto& [entry, depth] : pg::all_entries(owner)) {
      if (entry->rtekind == RTE_CTE && static_cast<int>(entry->ctelevelsup) == depth &&
          std::string_view{entry->ctename} == cte->ctename) {
        replace_with_subquery(*entry, *cte, depth);
      }
    }
  }
}

void seal_views(Query* query, const std::function<bool(Oid view)>& is_source) {
  for (const auto& [entry, depth] : pg::all_entries(query)) {
    if (const Oid view = view_behind(*entry); OidIsValid(view) && is_source(view))
      entry->self_reference = true;
  }
}

std::vector<TableReference> scans_of(Query* query) {
  std::vector<TableReference> scans;
  std::unordered_set<const Node*> sealed_in;
  for (Node* node : pg::all_nodes(query)) {
    Query* level = NODE_AS(Query, node);
    if (level == nullptr || sealed_in.contains(node)) continue;
    int index = 0;
    for (const auto* entry : pg::items_of<RangeTblEntry>(level->rtable)) {
      ++index;
      if (const Oid table = table_of(*entry); OidIsValid(table))
        scans.push_back({level, index, table});
      if (!is_sealed(*entry)) continue;
      for (const Node* inner : pg::all_nodes(entry->subquery)) sealed_in.insert(inner);
    }
  }
  return scans;
}

std::vector<TableReference> inputs_of(Query* query) {
  std::vector<TableReference> inputs = scans_of(query);
  for (Node* node : pg::all_nodes(query)) {
    Query* level = NODE_AS(Query, node);
    for (int index = 1; level != nullptr && index <= list_length(level->rtable); ++index) {
      if (rt_fetch(index, level->rtable)->rtekind == RTE_NAMEDTUPLESTORE)
        inputs.push_back({level, index, InvalidOid});
    }
  }
  return inputs;
}

std::vector<Origin> origins_of(Query* query, const DateOutput& output, Formulas formulas) {
  Tracer tracer{output.zone, formulas};
  tracer.trace_output(query, output.column, {output.encoding});
  return tracer.take();
}

bool has_day_of(Query* query, const DateOutput& output, const Query* level,
                const Node* expression) {
  Tracer tracer{output.zone, Formulas::excluded};
  tracer.trace_output(query, output.column, {output.encoding});
  // A condition may compare the column itself, or the column as a date.
  DateMap outward;
  for (const Link& link : chain_of(pg::copy_of(expression), output.zone)) {
    outward = link.outward.then(outward);
    const auto is_link = [&](const auto& same) {
      return same.first == level && pg::same_node(same.second, link.expression);
    };
    if (outward.as_bucket() == Bucket::day && std::ranges::any_of(tracer.same_days(), is_link))
      return true;
  }
  return false;
}

}  // namespace late_arrival::analysis
