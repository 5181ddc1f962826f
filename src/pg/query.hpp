// Parsing a SELECT into a query tree, and running one.
#pragma once

#include <functional>
#include <string>

#include "pg/memory.hpp"
#include "pg/sql.hpp"

extern "C" {
#include "tcop/dest.h"
}

namespace late_arrival::pg {

// Errors point into `text`, not into the statement that called us.
List* parse(const std::string& text);
Query* analyse(RawStmt* statement, const std::string& text);
// Expands views and row security for the current role, and locks the tables.
Query* rewrite(Query* query);
// All three steps, for a SELECT that we wrote.
Query* prepare_select(const std::string& text);

// Plans and runs a rewritten SELECT as the current role, with parallel workers if they help.
// The planner scribbles on the tree.  `on_row` must not write to the database.
void run_select(Query* query, Snapshot snapshot, const RowHandler& on_row,
                const RowSets& named_rows = {});

// The two steps of run_select(), for a caller that wants to see the estimates between them.
PlannedStmt* plan_select(Query* query, Snapshot snapshot);
void run_plan(PlannedStmt* plan, Snapshot snapshot, const RowHandler& on_row,
              const RowSets& named_rows);

// A range table entry for those rows, which run_select() must then be given.
RangeTblEntry* entry_for(const NamedRows& rows);
RangeTblEntry* entry_for(Query* subquery, const char* alias);
// SELECT <outputs> FROM <entry> WHERE <condition>
Query* select_from(RangeTblEntry* entry, const std::vector<Node*>& outputs, Node* condition);
// The same, reading a copy of entry number `entry` of `level`.  The copy keeps the original's
// privilege checks, such as those of a view's owner.
Query* select_from(const Query* level, int entry, const std::vector<Node*>& outputs,
                   Node* condition);
// Fails unless the current role may run the rewritten query.
void require_privileges(Query* query);

// Hands the executor's rows to a function, in memory that lasts for one row.
class RowReceiver {
 public:
  explicit RowReceiver(const RowHandler& on_row);
  DestReceiver* get() { return &link_.base; }

 private:
  struct Link {
    DestReceiver base;
    RowReceiver* owner;
  };
  static bool receive(TupleTableSlot* slot, DestReceiver* link);

  Link link_;
  const RowHandler& on_row_;
  ScratchContext scratch_;
};

// A column, from 0, of a slot whose values have been extracted.
inline Value value_of(const TupleTableSlot& slot, int column) {
  return {TupleDescAttr(slot.tts_tupleDescriptor, column)->atttypid, slot.tts_values[column],
          slot.tts_isnull[column]};
}

template <typename T>
T get(const TupleTableSlot& slot, int column) {
  return from_value<T>(value_of(slot, column));
}

using RowValues = std::vector<Value>;

inline RowValues values_of(const TupleTableSlot& slot) {
  RowValues values;
  values.reserve(slot.tts_tupleDescriptor->natts + 2);
  for (int i = 0; i < slot.tts_tupleDescriptor->natts; ++i) values.push_back(value_of(slot, i));
  return values;
}

// Adds a CONTEXT line to the errors raised until the scope ends.
class ErrorContext {
 public:
  explicit ErrorContext(std::string line);
  ~ErrorContext();
  ErrorContext(const ErrorContext&) = delete;
  ErrorContext& operator=(const ErrorContext&) = delete;

 private:
  std::string line_;
  ErrorContextCallback frame_{};
};

}  // namespace late_arrival::pg
