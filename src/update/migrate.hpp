// The update module brings a database back into service after ALTER EXTENSION UPDATE or a restore.
// This file converts the rows that an older version stored.  resume.hpp ends the pause in which a
// restored database starts.
//
// For example, version 0.1.0 had no hash chain over the audit.  If it recorded runs 1 to 40 of a
// mart, migrate() computes the chain for those 40 runs, so that verify_audit() covers them and run
// 41 continues it.
//
// Old rows reach this version in two ways.  ALTER EXTENSION UPDATE alters the tables that hold
// them, and its script then calls migrate().  Or a dump loads them, by their old column names, into
// the tables of a fresh install, and resume() calls migrate().  So each step must work in both
// cases, and a new column needs a default that is right for old rows.
#pragma once

#include <cstdint>

namespace late_arrival::update {

enum class Origin : std::uint8_t { update, dump };

// A mart that cannot be migrated gives a warning, and does not stop the others.
void migrate(Origin origin);

}  // namespace late_arrival::update
