// What the extension does about DDL on the objects that it depends on.
#pragma once

#include "pg/postgres.hpp"

namespace late_arrival::ddl {

// Each of these runs no query for a statement that cannot concern it.
void before_command(Node* statement);
void after_rename(Node* statement);
// Partitions, triggers, columns, and replaced views and functions.
void after_command(Node* statement);

void before_rewrite();
void after_drop(Node* statement, const char* command);

}  // namespace late_arrival::ddl
