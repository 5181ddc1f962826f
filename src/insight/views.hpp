// Reads the interface's own views for a report.  It does so as the caller and under one snapshot,
// so the page shows nothing that the views hide, and its parts agree with each other.
#pragma once

#include <string>

#include "insight/figures.hpp"
#include "pg/session.hpp"
#include "pg/sql.hpp"

namespace late_arrival::insight {

class Views {
 public:
  explicit Views(const std::string& time_zone);

  // Whether the database has this version's views.  Until ALTER EXTENSION UPDATE it has those of
  // 0.1.0: no digests, adjustments, approvers or details of runs.
  [[nodiscard]] bool are_current() const { return are_current_; }
  // The SQL of a column, or what stands in for it in 0.1.0.
  [[nodiscard]] std::string_view column(std::string_view current, std::string_view old) const {
    return are_current_ ? current : old;
  }

  // $1 is the table.
  [[nodiscard]] pg::Result select(const std::string& query, Oid table) const;

  // The query's last column is how many rows there would be without its LIMIT.
  template <typename Read>
  [[nodiscard]] auto list(const std::string& query, Oid table, Read read) const {
    Listing<std::invoke_result_t<Read, const pg::Row&>> listing;
    for (const pg::Row& row : select(query, table)) {
      listing.rows.push_back(read(row));
      listing.total = row.get<std::int64_t>(row.values().size() - 1);
    }
    return listing;
  }

 private:
  bool are_current_;
  pg::SettingScope settings_;
  pg::HeldSnapshot snapshot_ = pg::HeldSnapshot::of_transaction();
};

// In UTF-8.  NULL gives no text.
std::string text_in(const pg::Row& row, std::size_t column);
Fields fields_in(const pg::Row& row, std::size_t column);

// The SQL of a time, as the page shows it.
std::string minute_of(std::string_view time);
// The SQL of a jsonb object with each column's total, over the "impact" of the rows of `from`.
std::string total_impact_of(std::string_view from);
// The SQL of five columns, and the signature in a row that begins with them.
std::string signature_columns(std::string_view at, std::string_view role, std::string_view login);
Signature signature_in(const pg::Row& row);

}  // namespace late_arrival::insight
