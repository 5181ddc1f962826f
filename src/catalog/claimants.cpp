#include "catalog/claimants.hpp"

#include "catalog/owners.hpp"
#include "catalog/store.hpp"

namespace late_arrival::catalog::claimants {

std::vector<Claimant> named(const std::string& name) {
  std::vector<Claimant> claimants;
  for (const pg::Row& row : store::run(R"(
      SELECT consumer_id, source_id, coalesce(pg_has_role($2, owner_oid, 'USAGE'), false)
      FROM claimant JOIN recorded_owner ON owned_id = consumer_id WHERE name = $1 ORDER BY 1)",
                                       name, GetUserId())) {
    claimants.push_back({row.get<TableId>(0), row.get<TableId>(1), row.get<bool>(2)});
  }
  return claimants;
}

std::vector<Claimant> all() {
  std::vector<Claimant> claimants;
  for (const pg::Row& row : store::run("SELECT consumer_id, source_id FROM claimant")) {
    claimants.push_back({row.get<TableId>(0), row.get<TableId>(1)});
  }
  return claimants;
}

TableId add(TableId source, const std::string& name) {
  const auto id = store::run(R"(
      INSERT INTO claimant (consumer_id, source_id, name, owner_name)
      VALUES (nextval('table_id_seq'), $1, $2, pg_get_userbyid($3)) RETURNING consumer_id)",
                             source, name, GetUserId())
                      .scalar<TableId>();
  owners::record(id, GetUserId());
  return id;
}

void remove(TableId id) {
  store::run("DELETE FROM claimant WHERE consumer_id = $1", id);
  owners::forget(id);
}

DateSet dates_given_to(TableId id) {
  DateSet dates;
  for (const pg::Row& row : store::run(R"(
      SELECT lower(days), upper(days) - 1 FROM claimant, unnest(given) days WHERE consumer_id = $1
      UNION ALL SELECT NULL, NULL FROM claimant WHERE consumer_id = $1 AND given_undated)",
                                       id)) {
    const std::optional<Day> first = row.optional<Day>(0);
    dates.add(first ? DateSet{DayRange{*first, row.get<Day>(1)}} : DateSet{std::nullopt});
  }
  return dates;
}

void give(TableId id, const DateSet& dates) {
  store::run(R"(
      UPDATE claimant
      SET given = given + (SELECT coalesce(range_agg(daterange(first_day, last_day, '[]')), '{}')
                           FROM unnest($2, $3) AS claimed(first_day, last_day)),
          given_undated = given_undated OR $4
      WHERE consumer_id = $1)",
             id, dates.firsts(), dates.lasts(), dates.has_undated());
}

}  // namespace late_arrival::catalog::claimants
