// Changes the rows of a table by writing a new copy of it, as VACUUM FULL does, and then rebuilding
// its indexes.
//
// That is several times quicker than an UPDATE of every row, and leaves no dead rows.  Each row
// keeps its transaction ids, so an older snapshot sees the rows that it saw before, but with the
// new values.  CHECK, NOT NULL, unique and exclusion constraints are enforced.  Triggers, rules,
// foreign keys, generated columns, partition bounds and logical decoding are bypassed, so the
// caller must make sure that none of them matters.
#pragma once

#include <functional>

#include "pg/table.hpp"

namespace late_arrival::pg {

// Whether the table is a heap that no statement of this transaction is using.  The caller must have
// it open exactly once.
bool can_rewrite(const OpenTable& table);

// `change` gets each current row in the order of their addresses, with its values extracted and its
// tts_tid set.  It may replace values, and gives whether it did.  Needs an AccessExclusiveLock.
void rewrite_table(Oid table, const std::function<bool(TupleTableSlot&)>& change);

}  // namespace late_arrival::pg
