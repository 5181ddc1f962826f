// The pieces that the report's sections are made of.
#pragma once

#include <string_view>
#include <vector>

#include "core/html.hpp"
#include "insight/figures.hpp"

namespace late_arrival::insight {

// A message to show in place of a table or a chart that would be empty.
Html nothing(std::string_view why);

struct TableHeading {
  std::string_view text;
  bool is_number = false;
};
// `rows` are <tr> elements, or <tbody> elements that keep some together on a printed page.
Html table(const std::vector<TableHeading>& headings, const Html& rows);

// Says so if only some of a view's rows are shown.
Html note_if_cut(std::size_t shown, std::int64_t total, std::string_view view);
template <typename Row>
Html note_if_cut(const Listing<Row>& listing, std::string_view view) {
  return note_if_cut(listing.rows.size(), listing.total, view);
}

// The names of the sums and counts whose amount in `impact` is not zero, in the table's order.
std::vector<std::string> moved_in(const Fields& impact, const Measures& measures);
// A line for each of those columns, with its name and amount.
Html changes(const Fields& impact, const Measures& measures);
// The headings and the cells of the amounts at the end of a table's rows.  Each sum and count gets
// a column, unless there are more than three, which then share one.
std::vector<TableHeading> and_amounts(std::vector<TableHeading> headings, const Measures& measures);
Html amount_cells(const Fields& impact, const Measures& measures);

// "region: North, store: 1207"
std::string keys(const Fields& fields);
// "alice", or "controller (login alice)"
std::string signer(const Signature& signature);

}  // namespace late_arrival::insight
