// The row that stands in for a member until its real row comes.
#pragma once

#include <string>
#include <vector>

#include "dimension/table.hpp"

namespace late_arrival::dimension {

// A column and its value, as SQL.  Columns that are left out take their defaults.
struct Filling {
  Column column;
  std::string value;
};

// All but the natural key.  Fails if some column needs a value that it cannot be given.
std::vector<Filling> placeholder_of(const Table& table);

// Fails, as the table's owner, if a placeholder would break a type or a CHECK constraint.
void require_valid_placeholder(const Table& table);

}  // namespace late_arrival::dimension
