#include "catalog/given_queries.hpp"

#include "catalog/store.hpp"

namespace late_arrival::catalog::given_queries {

std::optional<GivenQuery> of_mart(TableId mart) {
  if (store::awaits_update()) return std::nullopt;
  const pg::Result rows =
      store::run("SELECT query, search_path FROM given_query WHERE mart_id = $1", mart);
  if (rows.empty()) return std::nullopt;
  return GivenQuery{rows.scalar<std::string>(), rows.front().get<std::string>(1)};
}

void save(TableId mart, const std::optional<GivenQuery>& query) {
  if (of_mart(mart) == query) return;
  if (!query) {
    store::run("DELETE FROM given_query WHERE mart_id = $1", mart);
    return;
  }
  store::run(R"(
      INSERT INTO given_query (mart_id, query, search_path) VALUES ($1, $2, $3)
      ON CONFLICT (mart_id) DO UPDATE SET query = $2, search_path = $3)",
             mart, query->text, query->search_path);
}

}  // namespace late_arrival::catalog::given_queries
