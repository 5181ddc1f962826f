// A mart's query as its author wrote it.
//
// The text that the server writes back fits the types of the moment: it leaves out the cast in
// `day::date` while `day` is a date, and spells out the casts that it added itself.  So after a
// column has changed its type, only the author's text still says what was meant.
#pragma once

#include <optional>
#include <string>

#include "core/ids.hpp"

namespace late_arrival::catalog {

struct GivenQuery {
  std::string text;
  std::string search_path;

  bool operator==(const GivenQuery&) const = default;
};

namespace given_queries {

std::optional<GivenQuery> of_mart(TableId mart);
// Writes nothing if the query is unchanged, and so does not wait for another transaction.
void save(TableId mart, const std::optional<GivenQuery>& query);

}  // namespace given_queries
}  // namespace late_arrival::catalog
