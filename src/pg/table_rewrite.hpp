// Changes the rows of a table by writing it anew, as VACUUM FULL does, and builds its indexes once.
//
// That is several times quicker than an UPDATE of every row, and leaves no dead rows.  Each row
// keeps its place in transaction history, so an older snapshot sees the rows that it saw before,
// but with the new values.  CHECK, NOT NULL, unique and exclusion constraints apply.  Triggers,
// rules, foreign keys, generated columns, partition bounds and logical decoding do not: those are
// for the caller.
#pragma once

#include <functional>

#include "pg/table.hpp"

namespace late_arrival::pg {

// Whether it is a heap that no statement of this transaction is using.  The caller has it open
// once.
bool can_rewrite(const OpenTable& table);

// `change` gets each current row in the order of their addresses, with its values extracted and its
// tts_tid set.  It may replace values, and gives whether it did.  Needs an AccessExclusiveLock.
void rewrite_table(Oid table, const std::function<bool(TupleTableSlot&)>& change);

}  // namespace late_arrival::pg
