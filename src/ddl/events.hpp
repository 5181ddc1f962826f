// What the extension does about DDL on the objects that it depends on.
#pragma once

#include "pg/postgres.hpp"

namespace late_arrival::ddl {

// Renames need the old name, which is gone by the end of the command.
void before_rename(Node* statement);
void after_rename(Node* statement);

// Partitions, triggers, columns, and replaced views and functions.
void after_command(Node* statement);
void before_rewrite();

void after_drop();

}  // namespace late_arrival::ddl
