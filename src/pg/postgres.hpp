// PostgreSQL's common headers.  Every file outside src/core reaches the server through this one,
// and adds the rarer headers that it needs in an extern "C" block of its own.
#pragma once

// port.h renames snprintf and its kin, which breaks standard headers that come after it.
#include <fmt/format.h>

#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <vector>

extern "C" {
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

// c.h defines these macros when translation is off, and they collide with <locale>.
#undef gettext
#undef dgettext
#undef ngettext
#undef dngettext

#if PG_VERSION_NUM < 150000
#error "late_arrival needs PostgreSQL 15 or later"
#endif
