#include "catalog/mart_days.hpp"

#include "catalog/store.hpp"

namespace late_arrival::catalog::mart_days {

std::optional<Day> of_mart(TableId mart, const pg::HeldSnapshot& snapshot) {
  const pg::Result rows =
      store::run_at(snapshot, "SELECT today FROM mart_day WHERE mart_id = $1", mart);
  return rows.empty() ? std::nullopt : std::optional{rows.scalar<Day>()};
}

void save(TableId mart, Day today) {
  store::run(R"(
      MERGE INTO mart_day d USING (SELECT) one ON d.mart_id = $1
      WHEN NOT MATCHED THEN INSERT (mart_id, today) VALUES ($1, $2)
      WHEN MATCHED AND today <> $2 THEN UPDATE SET today = $2)",
             mart, today);
}

void forget(TableId mart) {
  if (!store::awaits_update()) store::run("DELETE FROM mart_day WHERE mart_id = $1", mart);
}

}  // namespace late_arrival::catalog::mart_days
