#include "journal/last_writes.hpp"

#include "catalog/store.hpp"

namespace late_arrival::journal {

std::optional<pg::Instant> last_write_to(TableId source) {
  return catalog::store::run(R"(
      SELECT greatest((SELECT written_at FROM last_write WHERE source_id = $1),
                      (SELECT max(last_written_at) FROM journal WHERE source_id = $1 AND row_count > 0)))",
                             source)
      .front()
      .optional<pg::Instant>(0);
}

void note_write(TableId source, pg::Instant time) {
  catalog::store::run(R"(
      INSERT INTO last_write AS w (source_id, written_at) VALUES ($1, $2)
      ON CONFLICT (source_id) DO UPDATE SET written_at = greatest(w.written_at, $2))",
                      source, time);
}

}  // namespace late_arrival::journal
