// Classifying rows on request, and counting those that a table had before it was tracked.

#include "capture/classified.hpp"

#include "capture/layout.hpp"
#include "capture/tally.hpp"
#include "catalog/settings.hpp"
#include "journal/journal.hpp"
#include "pg/memory.hpp"
#include "pg/query.hpp"
#include "pg/sorter.hpp"

namespace late_arrival::capture {
namespace {

// A query whose first three columns are the source's dates.
Query* select_dates(const catalog::Source& source, std::string_view more_columns) {
  const auto column = [](const std::optional<std::string>& name) {
    return name ? "fact." + pg::quoted(*name) : std::string{"NULL"};
  };
  const catalog::SourceConfig& config = source.config;
  return pg::prepare_select(fmt::format("SELECT {}, {}, {}{} FROM {} AS fact",
                                        column(config.business_date), column(config.arrived_at),
                                        column(config.modified_at), more_columns,
                                        pg::name_of(source.table).sql()));
}

RowDates dates_in(const TupleTableSlot& row) {
  const auto column = [&](int at) { return NullableDatum{row.tts_values[at], row.tts_isnull[at]}; };
  return {column(0), column(1), column(2)};
}

}  // namespace

void count_existing_rows(const catalog::Source& source) {
  Classifier classifier{source, pg::OpenTable{source.table, AccessShareLock}};
  const pg::Instant now = pg::clock_now();
  Tally tally{source.id, journal::kNobody};

  const pg::AsRole as_owner{pg::owner_of(source.table), source.config.time_zone};
  // A tally that fills up writes to the journal, which is not allowed during a parallel query.
  pg::SettingScope::set("max_parallel_workers_per_gather", "0");
  pg::run_select(
      select_dates(source, ""), pg::HeldSnapshot::latest().get(), [&](TupleTableSlot& slot) {
        const Classification row = classifier.classify(dates_in(slot), now);
        const ChangeKind kind = catalog::settings::backfill ? ChangeKind::backfill : row.kind;
        ++tally.rows_of(Cell::of(row.date, row.arrival, kind)).count;
      });
  tally.write();
}

SQL_FUNCTION(classify) {
  BusinessDate date = call.optional<Day>(0);
  if (date && !is_finite(*date)) date.reset();
  const std::optional<Day> arrival = call.optional<Day>(1);
  const std::optional<std::int32_t> late_after = call.optional<std::int32_t>(3);
  if (date && (!arrival || !is_finite(*arrival) || !late_after)) {
    return call.result(std::optional<std::string>{});
  }
  return call.result(
      name_of(classify(date, arrival.value_or(Day{}), call.optional<bool>(2).value_or(false),
                       late_after.value_or(0))));
}

SQL_FUNCTION(classified) {
  const pg::OpenTable table{call.table_of_row_type(0), AccessShareLock};
  const std::optional<pg::Instant> since = call.optional<pg::Instant>(1);
  const catalog::Source source = catalog::sources::require_tracked(table.oid());
  if (!source.config.arrived_at) {
    throw pg::Error{ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    fmt::format("table \"{}\" does not say when its rows arrived", table.name())}
        .hint("Track it with arrived_at, or read late_arrival.arrival_stats and late_rows.");
  }

  enum Sorted { kDate, kArrivedAt, kFact, kLag, kClass };
  Classifier classifier{source, table};
  pg::Sorter sorter{{{"", DATEOID},
                     {"", TIMESTAMPTZOID},
                     {"", table.form().reltype},
                     {"", INT4OID},
                     {"", TEXTOID}},
                    {kDate, kArrivedAt}};

  // The caller's own privileges and row security apply.
  const std::string whole_row = fmt::format(", fact.*::{}", pg::name_of(table.oid()).sql());
  pg::run_select(select_dates(source, whole_row), GetActiveSnapshot(), [&](TupleTableSlot& slot) {
    const RowDates dates = dates_in(slot);
    const bool has_arrival =
        pg::day_of(classifier.arrived.type, dates.arrived, classifier.zone).has_value();
    std::optional<pg::Instant> arrived_at;
    if (has_arrival) arrived_at = classifier.arrival_of(dates, {});
    if (since && arrived_at < since) return;

    const Classification row = classifier.classify(dates, {});
    std::optional<std::int32_t> lag;
    if (row.date && has_arrival) lag = static_cast<std::int32_t>(row.arrival - *row.date);
    std::optional<std::string_view> kind;
    if (!row.date || has_arrival) kind = name_of(row.kind);
    sorter.add(std::array{pg::to_value(row.date), pg::to_value(arrived_at), pg::value_of(slot, 3),
                          pg::to_value(lag), pg::to_value(kind)});
  });

  const pg::RowWriter result = call.rows();
  const pg::ScratchContext scratch;
  std::int64_t sequence = 0;
  std::optional<pg::Instant> previous;
  while (const TupleTableSlot* row = sorter.next()) {
    const pg::ContextSwitch per_row = scratch.fresh();
    const auto arrived_at = pg::get<std::optional<pg::Instant>>(*row, kArrivedAt);
    result.add(pg::value_of(*row, kFact), pg::value_of(*row, kDate), pg::value_of(*row, kLag),
               pg::value_of(*row, kClass), ++sequence, arrived_at && arrived_at < previous);
    previous = arrived_at;
  }
  return pg::kVoid;
}

}  // namespace late_arrival::capture
