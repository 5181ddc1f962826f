// The extension's settings.
#pragma once

namespace late_arrival::catalog::settings {

inline bool backfill = false;
inline bool force_rebuild = false;
inline int max_touched = 8192;
inline int sweep_interval_seconds = 60;
inline int max_late_rows = 100'000;
inline int late_rows_retention_minutes = 30 * 24 * 60;

void define();

}  // namespace late_arrival::catalog::settings
