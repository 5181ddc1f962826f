// The values of a placeholder: the row that is inserted for a member when a fact refers to it
// before its real row has arrived.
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

// The values of a placeholder, except for its natural key.  Fails if the surrogate key has no
// default.
std::vector<Filling> placeholder_of(const Table& table);

// Fails if a placeholder would violate a column's type, NOT NULL, a unique index or a CHECK
// constraint.  The values are evaluated as the table's owner.
void require_valid_placeholder(const Table& table);

}  // namespace late_arrival::dimension
