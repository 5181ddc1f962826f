// Progress goes in the last counters of the backend's status entry, which needs no preloading.
// The server's own progress views do not show them.

#include "mart/progress.hpp"

#include <array>
#include <string_view>

#include "pg/function.hpp"

extern "C" {
#include "pgstat.h"
}

namespace late_arrival::mart {
namespace {

enum Counter { kWho = PGSTAT_NUM_PROGRESS_PARAM - 3, kPhase, kRows };

constexpr std::array<std::string_view, 4> kPhaseNames{"computing", "reading mart", "comparing",
                                                      "writing"};

const PgBackendStatus& status_of(int index) {
#if PG_VERSION_NUM >= 160000
  return pg::call(pgstat_get_local_beentry_by_index, index)->backendStatus;
#else
  return pg::call(pgstat_fetch_stat_local_beentry, index)->backendStatus;
#endif
}

}  // namespace

// The counter includes the process id, so that a value left behind by a terminated backend is not
// taken for a run in progress.
Progress::Progress(TableId mart) {
  begin(Phase::computing);
  pgstat_progress_update_param(kWho,
                               std::int64_t{MyProcPid} << 32 | static_cast<std::int32_t>(mart));
}

Progress::~Progress() { pgstat_progress_update_param(kWho, 0); }

void Progress::begin(Phase phase) {
  pgstat_progress_update_param(kPhase, static_cast<std::int64_t>(phase));
  pgstat_progress_update_param(kRows, rows_ = 0);
}

void Progress::count_row() { pgstat_progress_update_param(kRows, ++rows_); }

SQL_FUNCTION(running) {
  const pg::RowWriter rows = call.rows();
  const int backends = pg::call(pgstat_fetch_stat_numbackends);
  for (int index = 1; index <= backends; ++index) {
    const PgBackendStatus& status = status_of(index);
    const int64* counters = status.st_progress_param;
    if (status.st_databaseid != MyDatabaseId || counters[kWho] >> 32 != status.st_procpid) continue;
    rows.add(status.st_procpid, static_cast<std::int32_t>(counters[kWho]),
             kPhaseNames.at(counters[kPhase] % kPhaseNames.size()), std::int64_t{counters[kRows]},
             pg::Instant{status.st_activity_start_timestamp});
  }
  return pg::kVoid;
}

}  // namespace late_arrival::mart
