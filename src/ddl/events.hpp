// The ddl module has the extension's event triggers.  DDL can change a table's rows, names or
// columns without firing any row trigger, and this module keeps the marts and the stored
// configuration right when it does.
//
// Say that the mart "daily" sums sales.amount, and a user runs ALTER TABLE sales ALTER amount TYPE
// numeric.  The server would refuse, because the mart's query is stored as a view that uses the
// column.  So before_command() drops that view.  The server rewrites the table, and
// before_rewrite() marks all its dates, since any value may change.  after_command() then creates
// the view again from the query's text, and the next run of "daily" recomputes it.
//
//   events.cpp        the event trigger function, which calls the functions below
//   preparations.cpp  before_command(): locks marts, and moves them to a table's successor
//   renames.cpp       after_rename(): updates the stored names
//   changes.cpp       after_command() and before_rewrite()
//   drops.cpp         after_drop()
//   retyping          the steps before and after ALTER COLUMN TYPE
//   watched           finds the sources and marts that a command affects, and marks their readers
//   figures           records in the audit what DDL did to a mart's own table
//   late_alerts       delays the alert about a broken mart until commit
//   replaced_marts    stops dbt from replacing a mart that has final figures
#pragma once

#include "pg/postgres.hpp"

namespace late_arrival::ddl {

// These three fire for many commands, so each first looks at the parse tree, and runs no query for
// a statement that cannot concern it.  The first is for ddl_command_start, and the others for
// ddl_command_end.
void before_command(Node* statement);
void after_rename(Node* statement);
// Follows changes to partitions, triggers and columns, and replaced views and functions.
void after_command(Node* statement);

// For the events table_rewrite and sql_drop.
void before_rewrite();
void after_drop(Node* statement, const char* command);

}  // namespace late_arrival::ddl
