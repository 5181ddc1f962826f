#include "pg/query.hpp"

#include "pg/memory.hpp"
#include "pg/nodes.hpp"

extern "C" {
#include "executor/executor.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
}

namespace late_arrival::pg {
namespace {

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

struct Receiver {
  DestReceiver base;
  const std::function<void(TupleTableSlot&)>* on_row;
  const ScratchContext* scratch;
};

bool receive(TupleTableSlot* slot, DestReceiver* self) {
  slot_getallattrs(slot);
  return enter([&] {
    const auto* receiver = reinterpret_cast<Receiver*>(self);
    const ContextSwitch per_row = receiver->scratch->fresh();
    (*receiver->on_row)(*slot);
    return true;
  });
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
  return rewrite(analyse(linitial_node(RawStmt, parse(text)), text));
}

void run_select(Query* query, Snapshot snapshot,
                const std::function<void(TupleTableSlot&)>& on_row) {
  static constexpr const char* kLabel = "(query run by late_arrival)";
  const ScratchContext scratch;
  Receiver receiver{*None_Receiver, &on_row, &scratch};
  receiver.base.receiveSlot = receive;

  call([&] {
    PushActiveSnapshot(snapshot);
    PlannedStmt* plan = pg_plan_query(query, kLabel, CURSOR_OPT_PARALLEL_OK, nullptr);
    QueryDesc* execution = CreateQueryDesc(plan, kLabel, snapshot, InvalidSnapshot, &receiver.base,
                                           nullptr, nullptr, 0);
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
