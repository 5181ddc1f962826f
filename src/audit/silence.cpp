#include "audit/silence.hpp"

#include "audit/alerts.hpp"
#include "catalog/locks.hpp"
#include "catalog/tables.hpp"
#include "catalog/write_intervals.hpp"
#include "journal/last_writes.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::audit {

Moment alert_if_silent(TableId source) {
  const std::optional<Interval> expected = catalog::write_intervals::of_source(source);
  const std::optional<pg::Instant> last = expected ? journal::last_write_to(source) : std::nullopt;
  if (!expected || !last) return kNever;
  const Duration allowed = pg::length_of(*expected).value();
  const Moment deadline = static_cast<Moment>(*last) + allowed;
  if (deadline > GetCurrentTimestamp()) return deadline;

  if (catalog::locks::try_acquire(catalog::locks::Purpose::silence, source)) {
    raise_once_since({"silent", source,
                      fmt::format("nothing has been written to \"{}\" for more than {}",
                                  catalog::tables::name_of(source).name, pg::in_words(allowed))},
                     *last);
  }
  return kNever;
}

}  // namespace late_arrival::audit
