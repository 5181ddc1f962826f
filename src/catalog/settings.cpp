#include "catalog/settings.hpp"

#include <climits>

#include "pg/postgres.hpp"

extern "C" {
#include "utils/guc.h"
}

namespace late_arrival::catalog::settings {
namespace {

void define_integer(const char* name, const char* description, int& value, int least, int most,
                    GucContext context, int flags = 0) {
  DefineCustomIntVariable(name, description, nullptr, &value, value, least, most, context, flags,
                          nullptr, nullptr, nullptr);
}

}  // namespace

void define() {
  DefineCustomBoolVariable("late_arrival.backfill", "Classes inserted rows as backfill.", nullptr,
                           &backfill, backfill, PGC_USERSET, 0, nullptr, nullptr, nullptr);
  DefineCustomBoolVariable(
      "late_arrival.force_rebuild", "Makes runs read every row of the pending dates.", nullptr,
      &force_rebuild, force_rebuild, PGC_USERSET, 0, nullptr, nullptr, nullptr);
  define_integer("late_arrival.max_late_rows", "Sets how many late rows are kept for each source.",
                 max_late_rows, 0, INT_MAX, PGC_SUSET);
  define_integer("late_arrival.max_changed_rows",
                 "Sets how many source rows a run keeps as evidence of changes to final dates.",
                 max_changed_rows, 0, INT_MAX, PGC_SUSET);
  define_integer("late_arrival.max_copy_size",
                 "Sets how much room the copies of each source's changed rows may take.",
                 max_copy_kilobytes, 0, INT_MAX, PGC_SUSET, GUC_UNIT_KB);
  DefineCustomBoolVariable("late_arrival.copy_unchanged_values",
                           "Makes late_rows keep large values that an update did not change.",
                           nullptr, &copy_unchanged_values, copy_unchanged_values, PGC_SUSET, 0,
                           nullptr, nullptr, nullptr);
  define_integer("late_arrival.late_rows_retention", "Sets how long late rows are kept.",
                 late_rows_retention_minutes, 0, INT_MAX, PGC_SUSET, GUC_UNIT_MIN);
  define_integer("late_arrival.sweep_interval",
                 "Sets how often the worker reads the journal although no commit woke it.",
                 sweep_interval_seconds, 1, SECS_PER_DAY, PGC_SIGHUP, GUC_UNIT_S);
  define_integer("late_arrival.max_runs", "Sets how many marts of a database may run at once.",
                 max_runs, 1, 1024, PGC_SUSET);
  define_integer("late_arrival.run_timeout",
                 "Sets the longest that the worker's run of a mart or pull of a feed may take.",
                 run_timeout_milliseconds, 0, INT_MAX, PGC_SUSET, GUC_UNIT_MS);
  define_integer("late_arrival.stale_after",
                 "Sets how long past twice its \"every\" a mart may be behind without an alert.",
                 stale_after_seconds, 1, INT_MAX, PGC_SUSET, GUC_UNIT_S);

  // The server accepts a start-up setting only from a preloaded library.
  if (process_shared_preload_libraries_in_progress) {
    define_integer("late_arrival.max_touched", "Sets how many touched dates shared memory holds.",
                   max_touched, 1, 1'000'000, PGC_POSTMASTER);
    MarkGUCPrefixReserved("late_arrival");
  }
}

}  // namespace late_arrival::catalog::settings
