// The tables that a tool such as dbt has registered as its own, each with its project.
//
// A registration is by name, and ends when the table loses that name.  So nothing here follows a
// rename.
#pragma once

#include <string>
#include <vector>

#include "pg/table.hpp"

namespace late_arrival::catalog::models {

void save(const pg::TableName& name, const std::string& project);
// Gives whether it was registered.
bool remove(const pg::TableName& name);
std::vector<pg::TableName> in_schema(const std::string& schema);

}  // namespace late_arrival::catalog::models
