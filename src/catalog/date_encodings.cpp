#include "catalog/date_encodings.hpp"

#include "catalog/set_up_cache.hpp"
#include "catalog/store.hpp"

namespace late_arrival::catalog::date_encodings {

DateEncoding of_table(TableId table) {
  if (store::awaits_update()) return DateEncoding::yyyymmdd;
  const pg::Result rows =
      store::read_set_up("SELECT encoding FROM date_encoding WHERE table_id = $1", table);
  return rows.empty() ? DateEncoding::yyyymmdd
                      : date_encoding_named(rows.scalar<std::string>()).value();
}

void save(TableId table, DateEncoding encoding) {
  if (of_table(table) == encoding) return;
  store::run("DELETE FROM date_encoding WHERE table_id = $1", table);
  if (encoding == DateEncoding::yyyymmdd) return;
  store::run("INSERT INTO date_encoding (table_id, encoding) VALUES ($1, $2)", table,
             name_of(encoding));
}

}  // namespace late_arrival::catalog::date_encodings
