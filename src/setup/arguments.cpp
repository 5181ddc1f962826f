#include "setup/arguments.hpp"

#include "pg/time_zone.hpp"
#include "shmem/worker_slots.hpp"

namespace late_arrival::setup {

bool holds_times(const pg::TableColumn& column) {
  const std::optional<pg::DateType> type = pg::date_type_of(column.type);
  return type && !pg::is_key(*type);
}

std::string time_zone_named(const std::string& name) {
  if (const std::optional<pg::TimeZone> zone = pg::TimeZone::find(name)) return zone->name();
  throw pg::Error{ERRCODE_INVALID_PARAMETER_VALUE,
                  fmt::format("time zone \"{}\" not recognized", name)}
      .hint("Use a name from pg_timezone_names, such as 'UTC' or 'America/New_York'.");
}

void notice_if_no_worker(const char* kind, const std::string& name, const char* function) {
  if (shmem::is_shared()) return;
  pg::report(NOTICE, fmt::format("no background worker is running for {} \"{}\"", kind, name), {},
             fmt::format("Add late_arrival to shared_preload_libraries, or call late_arrival.{}.",
                         function));
}

}  // namespace late_arrival::setup
