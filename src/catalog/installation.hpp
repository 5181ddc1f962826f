// The extension in this database: which version it has, and whether it is in use.
//
// A new library starts to serve a database before anyone has run ALTER EXTENSION UPDATE there.
// Users' writes and DDL go on in the meantime, so the code on those paths must work with the
// internal tables of every released version.  Such code asks is_current() before it names a table
// or column that an older version lacks.  Runs and set-up calls need not ask, because
// require_ready() refuses them until the update.
#pragma once

#include <optional>
#include <string>

#include "pg/error.hpp"

namespace late_arrival::catalog::installation {

bool is_installed();
// Whether the database has the version of the extension that this library belongs to.
bool is_current();
// Whether the install script or an update script is running, so that the tables are half-made.
bool is_running_script();

// The error to raise if the database and the library have different versions.  Otherwise nothing.
std::optional<pg::Error> version_mismatch();
// For a run or a set-up call.  Fails on a standby, in a read-only transaction, or with that error.
void require_ready(const char* function);

// Whether the database has been used since the extension was created or restored.
bool is_active();
void activate();
// Whether this connection is loading a dump.  Its rows must not be counted as new arrivals, since
// the dumped statistics already include them.
bool is_restoring();

// Whether no table has ever been tracked or made a mart.
bool is_empty();
// Whether the rows in the extension's tables are in this version's format.  After an older
// version's dump is restored, the tables are current but their rows still need migrating.
bool has_current_data();
void mark_data_as_current();

}  // namespace late_arrival::catalog::installation
