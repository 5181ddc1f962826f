#include "feed/difference.hpp"

#include "pg/query.hpp"
#include "pg/session.hpp"

namespace late_arrival::feed {
namespace {

std::vector<pg::Column> key_columns(const Mapping& mapping) {
  std::vector<pg::Column> columns = mapping.row_columns();
  columns.resize(mapping.key_size());
  return columns;
}

// The mapping's columns, and then is_set.  That is NULL if the change sets the whole row.  For a
// partial change it has one byte for each column, which is 1 if the column is set.
std::vector<pg::Column> change_columns(const Mapping& mapping) {
  std::vector<pg::Column> columns = mapping.row_columns();
  columns.push_back({"is_set", BYTEAOID});
  return columns;
}

void add_change(const pg::NamedRows& rows, std::span<const pg::Value> values, pg::Value is_set) {
  pg::RowValues row{values.begin(), values.begin() + rows.columns()->natts - 1};
  row.push_back(is_set);
  rows.add_row(row);
}

void add(const pg::NamedRows& rows, std::span<const pg::Value> values) {
  rows.add_row(values.first(rows.columns()->natts));
}

}  // namespace

Difference::Difference(const Mapping& mapping)
    : mapping_{mapping},
      target_{pg::name_of(mapping.target()).sql()},
      new_{"new_rows", mapping.row_columns()},
      changed_{"changed_rows", change_columns(mapping)},
      gone_{"gone_rows", key_columns(mapping)} {}

void Difference::add_new(std::span<const pg::Value> values) const { add(new_, values); }

void Difference::add_changed(std::span<const pg::Value> values) const {
  add_change(changed_, values, {});
}

void Difference::add_partly_changed(std::span<const pg::Value> values,
                                    const std::vector<bool>& is_set) {
  has_partial_changes_ = true;
  add_change(changed_, values, pg::to_value(std::string{is_set.begin(), is_set.end()}));
}

void Difference::add_gone(std::span<const pg::Value> values) const { add(gone_, values); }

std::optional<std::string> Difference::repeated_new_key() const {
  if (new_.size() < 2) return std::nullopt;
  const std::string key = join(pg::names_of(key_columns(mapping_)), ", ");
  const std::string sql = fmt::format(
      "SELECT concat_ws(', ', {}) FROM new_rows GROUP BY {} HAVING count(*) > 1 LIMIT 1", key, key);
  const pg::Result repeated = pg::execute({sql.c_str(), nullptr, false, {&new_}});
  return repeated.empty() ? std::nullopt : std::optional{repeated.scalar<std::string>()};
}

std::int64_t Difference::write(const pg::NamedRows& rows, const std::string& sql) const {
  if (rows.size() == 0) return 0;
  const pg::AsRole owner{pg::owner_of(mapping_.target())};
  return pg::execute({sql.c_str(), nullptr, false, {&rows}}).processed();
}

std::int64_t Difference::delete_gone() const {
  return write(gone_, fmt::format("DELETE FROM {} AS t USING gone_rows AS d WHERE {}", target_,
                                  mapping_.same_key(mapping_.values_in("d"))));
}

std::int64_t Difference::void_gone(const std::string& flag) const {
  return write(gone_,
               fmt::format("UPDATE {} AS t SET {} = true FROM gone_rows AS d WHERE {}", target_,
                           pg::quoted(flag), mapping_.same_key(mapping_.values_in("d"))));
}

std::int64_t Difference::update_changed() const {
  const std::vector<std::string> values = mapping_.values_in("d");
  std::vector<std::string> assignments;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const LoadedColumn& column = mapping_.columns()[i];
    if (!column.is_updated) continue;
    const std::string name = pg::quoted(column.to.name);
    // The target's value is read by this statement, so a concurrent update of it is not undone.
    assignments.push_back(
        has_partial_changes_
            ? fmt::format("{0} = CASE get_byte(d.is_set, {1}) WHEN 0 THEN t.{0} ELSE {2} END", name,
                          i, values[i])
            : fmt::format("{} = {}", name, values[i]));
  }
  return write(changed_, fmt::format("UPDATE {} AS t SET {} FROM changed_rows AS d WHERE {}",
                                     target_, join(assignments, ", "), mapping_.same_key(values)));
}

std::int64_t Difference::insert_new() const {
  const std::string names = join(mapping_.columns(), ", ", [](const LoadedColumn& column) {
    return pg::quoted(column.to.name);
  });
  return write(new_,
               fmt::format("INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE SELECT * FROM new_rows",
                           target_, names));
}

}  // namespace late_arrival::feed
