// The extension in this database: which version it has, and whether it is in use.
//
// A new library starts to serve a database before anyone has run ALTER EXTENSION UPDATE there.
// Until then users' writes and DDL go on, so the code for those must work on the tables of every
// released version.  It asks is_current() before it names a table or a column that one lacks.  Runs
// and set-up calls are refused by require_ready(), and so need no such care.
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

// The error of a database that has another version.  Nothing if it is current.
std::optional<pg::Error> version_mismatch();
// For a run or a set-up call.  Fails on a standby, in a read-only transaction, or with that error.
void require_ready(const char* function);

// Whether the database has been used since the extension was created or restored.
bool is_active();
void activate();
// Whether this connection is loading a dump, whose rows were counted before they were dumped.
bool is_restoring();

// Whether no table has ever been tracked or made a mart.
bool is_empty();
// Whether the rows in the extension's tables are as this version writes them.  Those of an older
// version's dump are not, although the tables are.
bool has_current_data();
void mark_data_as_current();

}  // namespace late_arrival::catalog::installation
