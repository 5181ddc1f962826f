// Parsing a SELECT into a query tree, and running one.
#pragma once

#include <functional>
#include <string>

#include "pg/datum.hpp"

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
void run_select(Query* query, Snapshot snapshot,
                const std::function<void(TupleTableSlot&)>& on_row);

// A column, from 0, of a slot whose values have been extracted.
inline Value value_of(const TupleTableSlot& slot, int column) {
  return {TupleDescAttr(slot.tts_tupleDescriptor, column)->atttypid, slot.tts_values[column],
          slot.tts_isnull[column]};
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
