// Bringing the rows that an older version stored up to date.
//
// They reach this version in two ways.  ALTER EXTENSION UPDATE alters the tables round them, and
// its script then calls migrate().  A dump loads them into the tables of a fresh install, by their
// old column names, and resume() calls migrate().  So each step here must suit both, and a new
// column needs a default that is right for old rows.
#pragma once

#include <cstdint>

namespace late_arrival::update {

enum class Origin : std::uint8_t { update, dump };

// A mart that cannot be migrated gives a warning, and does not stop the others.
void migrate(Origin origin);

}  // namespace late_arrival::update
