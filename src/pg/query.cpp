#include "pg/query.hpp"

#include "core/scoped_value.hpp"
#include "pg/nodes.hpp"
#include "pg/pushdown.hpp"
#include "pg/session.hpp"

extern "C" {
#include "executor/executor.h"
#include "parser/analyze.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
}

namespace late_arrival::pg {
namespace {

constexpr const char* kLabel = "(query run by late_arrival)";

void point_into_text(void* text) {
  if (const int position = geterrposition(); position > 0) {
    errposition(0);
    internalerrposition(position);
    internalerrquery(static_cast<const char*>(text));
  }
}

template <typename Step>
auto with_positions_in(const std::string& text, Step step) {
  return call([&] {
    ErrorContextCallback frame{error_context_stack, point_into_text,
                               const_cast<char*>(text.c_str())};
    error_context_stack = &frame;
    auto* result = step();
    error_context_stack = frame.previous;
    return result;
  });
}

QueryEnvironment* environment_with(const RowSets& sets) {
  if (sets.empty()) return nullptr;
  QueryEnvironment* environment = call(create_queryEnv);
  for (const NamedRows* rows : sets) call(register_ENR, environment, rows->as_relation());
  return environment;
}

}  // namespace

List* parse(const std::string& text) {
  return with_positions_in(text, [&] { return raw_parser(text.c_str(), RAW_PARSE_DEFAULT); });
}

Query* analyse(RawStmt* statement, const std::string& text) {
  return with_positions_in(text, [&] {
    return parse_analyze_fixedparams(statement, text.c_str(), nullptr, 0, nullptr);
  });
}

Query* rewrite(Query* query) {
  return call([&] {
    AcquireRewriteLocks(query, true, false);
    return linitial_node(Query, QueryRewrite(query));
  });
}

Query* prepare_select(const std::string& text) {
  const SettingScope reading;
  SettingScope::pin_syntax();
  return rewrite(analyse(linitial_node(RawStmt, parse(text)), text));
}

RowReceiver::RowReceiver(const RowHandler& on_row) : link_{*None_Receiver, this}, on_row_{on_row} {
  link_.base.receiveSlot = receive;
}

bool RowReceiver::receive(TupleTableSlot* slot, DestReceiver* link) {
  slot_getallattrs(slot);
  return enter([&] {
    const RowReceiver& self = *reinterpret_cast<Link*>(link)->owner;
    const ContextSwitch per_row = self.scratch_.fresh();
    self.on_row_(*slot);
    return true;
  });
}

RangeTblEntry* entry_for(const NamedRows& rows) {
  QueryEnvironment* environment = environment_with({&rows});
  return call([&] {
    ParseState* parser = make_parsestate(nullptr);
    parser->p_queryEnv = environment;
    return addRangeTableEntryForENR(parser, makeRangeVar(nullptr, pstrdup(rows.name()), -1), true)
        ->p_rte;
  });
}

RangeTblEntry* entry_for(Query* subquery, const char* alias) {
  return call([&] {
    return addRangeTableEntryForSubquery(make_parsestate(nullptr), subquery, makeAlias(alias, NIL),
                                         false, true)
        ->p_rte;
  });
}

Query* select_from(RangeTblEntry* entry, const std::vector<Node*>& outputs, Node* condition) {
  List* targets = targets_for(outputs);
  return call([&] {
    RangeTblRef* reference = makeNode(RangeTblRef);
    reference->rtindex = 1;
    Query* query = makeNode(Query);
    query->commandType = CMD_SELECT;
    query->canSetTag = true;
    query->rtable = lappend(NIL, entry);
    query->jointree = makeFromExpr(lappend(NIL, reference), condition);
    query->targetList = targets;
    return query;
  });
}

Query* select_from(const Query* level, int entry, const std::vector<Node*>& outputs,
                   Node* condition) {
  RangeTblEntry* own = copy_of(rt_fetch(entry, level->rtable));
  Query* query = select_from(own, outputs, condition);
#if PG_VERSION_NUM >= 160000
  if (own->perminfoindex != 0) {
    query->rteperminfos =
        call(lappend, NIL, copy_of(call(getRTEPermissionInfo, level->rteperminfos, own)));
    own->perminfoindex = 1;
  }
#endif
  return query;
}

// ExecutorCheckPerms_hook is switched off here, because other extensions expect it only inside a
// statement that the executor has started. pgaudit's, for one, reads state that its ExecutorStart
// hook left.  The hook is still called for each query that a run executes.
void require_privileges(Query* query) {
  const ScopedValue<ExecutorCheckPerms_hook_type> no_hook{ExecutorCheckPerms_hook, nullptr};
  for (const Node* node : all_nodes(query)) {
    const Query* level = NODE_AS(Query, node);
    if (level == nullptr) continue;
#if PG_VERSION_NUM >= 160000
    call(ExecCheckPermissions, level->rtable, level->rteperminfos, true);
#else
    call(ExecCheckRTPerms, level->rtable, true);
#endif
  }
}

void run_select(Query* query, Snapshot snapshot, const RowHandler& on_row,
                const RowSets& named_rows) {
  run_plan(plan_select(query, snapshot), snapshot, on_row, named_rows);
}

PlannedStmt* plan_select(Query* query, Snapshot snapshot) {
  const DomainPushdown pushdown;
  return call([&] {
    PushActiveSnapshot(snapshot);
    PlannedStmt* plan = pg_plan_query(query, kLabel, CURSOR_OPT_PARALLEL_OK, nullptr);
    PopActiveSnapshot();
    return plan;
  });
}

void run_plan(PlannedStmt* plan, Snapshot snapshot, const RowHandler& on_row,
              const RowSets& named_rows) {
  RowReceiver receiver{on_row};
  QueryEnvironment* environment = environment_with(named_rows);
  call(PushActiveSnapshot, snapshot);
  call([&] {
    QueryDesc* execution = CreateQueryDesc(plan, kLabel, snapshot, InvalidSnapshot, receiver.get(),
                                           nullptr, environment, 0);
    ExecutorStart(execution, 0);
#if PG_VERSION_NUM >= 180000
    ExecutorRun(execution, ForwardScanDirection, 0);
#else
    ExecutorRun(execution, ForwardScanDirection, 0, true);
#endif
    ExecutorFinish(execution);
    ExecutorEnd(execution);
    FreeQueryDesc(execution);
    PopActiveSnapshot();
  });
}

ErrorContext::ErrorContext(std::string line) : line_{std::move(line)} {
  frame_.previous = error_context_stack;
  frame_.callback = [](void* text) { errcontext("%s", static_cast<const char*>(text)); };
  frame_.arg = line_.data();
  error_context_stack = &frame_;
}

ErrorContext::~ErrorContext() { error_context_stack = frame_.previous; }

}  // namespace late_arrival::pg
