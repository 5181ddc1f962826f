// What the view "metrics" shows.  docs/operations.md has the list.

#include <algorithm>
#include <map>

#include "catalog/installation.hpp"
#include "catalog/schedule.hpp"
#include "catalog/store.hpp"
#include "catalog/write_intervals.hpp"
#include "journal/last_writes.hpp"
#include "pg/memory.hpp"
#include "pg/time_zone.hpp"
#include "run/survey.hpp"
#include "shmem/worker_slots.hpp"

extern "C" {
#include "catalog/pg_authid.h"
#include "utils/acl.h"
}

namespace late_arrival::run {
namespace {

double seconds_in(Duration duration) { return static_cast<double>(duration) / kSecond; }

double seconds_since(pg::Instant time) {
  return seconds_in(std::max<Duration>(GetCurrentTimestamp() - static_cast<Moment>(time), 0));
}

class Metrics {
 public:
  explicit Metrics(const pg::RowWriter& rows) : rows_{rows} {}

  // Even our own tables may be locked, as by VACUUM FULL.  What needs one is then left out.
  void add_all() {
    survey_.unless_locked([&] { find_tables(); });
    std::vector<catalog::schedule::Item> items;
    survey_.unless_locked([&] { items = catalog::schedule::all(); });
    const pg::ScratchContext scratch;
    for (const catalog::schedule::Item& item : items) {
      if (item.job.kind != Job::Kind::run || !names_.contains(item.job.table)) continue;
      const pg::ContextSwitch per_mart = scratch.fresh();
      add_schedule(item);
      survey_.unless_locked([&] { add_status(item.job.table); });
    }
    for (const catalog::store::Literal sql : kCounts)
      survey_.unless_locked([&] { add_counts(sql); });
    survey_.unless_locked([&] { add_writes(); });
    for (const shmem::Seat& seat : shmem::own_seats()) {
      if (seat.state == shmem::Seat::State::busy && seat.job.kind == Job::Kind::run)
        add("running_seconds", seat.job.table, seconds_since(pg::Instant{seat.started_at}));
    }
  }

 private:
  // Each gives a name, a table and a value.
  static constexpr std::array<catalog::store::Literal, 6> kCounts{
      R"(SELECT 'held_dates', mart_id,
                (SELECT count(*)
                 FROM (SELECT business_date FROM date_state WHERE mart_id = m.mart_id AND hold IS NOT NULL
                       UNION SELECT business_date FROM settled_row WHERE mart_id = m.mart_id) d
                 WHERE EXISTS (SELECT FROM undecided_row u
                               WHERE u.mart_id = m.mart_id AND u.business_date = d.business_date
                               OFFSET 0))::float8
         FROM mart m)",
      R"(SELECT 'runs_total', mart_id, coalesce(runs, 0)::float8
         FROM mart LEFT JOIN run_count USING (mart_id))",
      // "run" also records closes, renames and the like.  Those compute nothing, and have no
      // method.
      R"(SELECT 'last_run_seconds', mart_id, date_part('epoch', r.finished_at - r.started_at)
         FROM mart m,
         LATERAL (SELECT started_at, finished_at FROM run
                  WHERE mart_id = m.mart_id AND (action = 'reconcile' OR method <> 'none')
                  ORDER BY started_at DESC LIMIT 1) r)",
      R"(SELECT 'late_rows_total', source_id,
                (SELECT coalesce(sum(row_count), 0) FROM all_arrivals a
                 WHERE a.source_id = s.source_id AND class = 'late')::float8
         FROM source s WHERE business_date IS NOT NULL)",
      R"(SELECT 'journal_marks', id, (SELECT count(*) FROM journal WHERE source_id = id)::float8
         FROM (SELECT source_id FROM source UNION SELECT mart_id FROM mart) watched (id))",
      R"(SELECT 'feed_failures', target_id, max(failures)::float8 FROM feed GROUP BY target_id)"};

  void find_tables() {
    const Oid role = GetUserId();
    for (const pg::Row& row : catalog::store::run(R"(
        SELECT table_id, format('%I.%I', schema_name, table_name), table_oid,
               has_schema_privilege($1, schema_oid, 'USAGE')
        FROM located_table WHERE declared_name IS NOT NULL AND table_oid IS NOT NULL)",
                                                  role)) {
      if (pg::call(has_privs_of_role, role, ROLE_PG_MONITOR) ||
          (row.get<bool>(3) && pg::can_read_all(role, row.get<Oid>(2))))
        names_.emplace(row.get<TableId>(0), row.get<std::string>(1));
    }
  }

  void add(std::string_view name, TableId table, double value) const {
    if (const auto known = names_.find(table); known != names_.end())
      rows_.add(name, known->second, value);
  }

  void add_schedule(const catalog::schedule::Item& mart) const {
    add("failures", mart.job.table, mart.failures);
    if (mart.every) add("every_seconds", mart.job.table, seconds_in(*mart.every));
  }

  void add_status(TableId id) {
    const std::optional<catalog::Mart> mart = catalog::marts::find(id);
    if (!mart) return;
    const MartStatus status = survey_.status_of(*mart);
    double staleness = 0;
    for (const auto& [date, since] : status.pending)
      staleness = std::max(staleness, seconds_since(since));
    add("staleness_seconds", id, staleness);
    add("pending_dates", id, static_cast<double>(status.pending.size()));
    add("broken", id, status.problem ? 1 : 0);
  }

  void add_counts(catalog::store::Literal sql) const {
    for (const pg::Row& row : catalog::store::run(sql))
      add(row.get<std::string>(0), row.get<TableId>(1), row.get<double>(2));
  }

  void add_writes() const {
    for (const TableId id : catalog::sources::all()) {
      if (!names_.contains(id)) continue;
      if (const auto last = journal::last_write_to(id))
        add("seconds_since_write", id, seconds_since(*last));
      if (const auto expected = catalog::write_intervals::of_source(id))
        add("expect_every_seconds", id, seconds_in(pg::length_of(*expected).value()));
    }
  }

  const pg::RowWriter& rows_;
  Survey survey_{0};
  // Of the tables that the current role may know about.
  std::map<TableId, std::string> names_;
};

}  // namespace

SQL_FUNCTION(metrics) {
  const pg::RowWriter rows = call.rows();
  if (catalog::installation::is_current()) Metrics{rows}.add_all();
  return pg::kVoid;
}

}  // namespace late_arrival::run
