// The extension's settings.
#pragma once

#include <cstdint>

namespace late_arrival::catalog::settings {

inline bool backfill = false;
inline bool force_rebuild = false;
inline int max_touched = 8192;
inline int sweep_interval_seconds = 60;
inline int max_runs = 4;
inline int run_timeout_milliseconds = 60 * 60 * 1000;
inline int stale_after_seconds = 30;
inline int max_late_rows = 100'000;
inline int max_changed_rows = 100'000;
inline int max_copy_kilobytes = 256 * 1024;
inline bool copy_unchanged_values = false;
inline int late_rows_retention_minutes = 30 * 24 * 60;

inline std::int64_t max_copy_bytes() { return std::int64_t{max_copy_kilobytes} * 1024; }

void define();

}  // namespace late_arrival::catalog::settings
