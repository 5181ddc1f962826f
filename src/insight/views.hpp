// Reads the extension's public views for a report.  It does so as the caller and under one
// snapshot, so the page shows nothing that the views hide, and its parts agree with each other.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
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

  [[nodiscard]] const pg::HeldSnapshot& snapshot() const { return snapshot_; }

  // Runs a query in which $1 is `table`, and `values` are $2 onwards.
  template <typename... Values>
  [[nodiscard]] pg::Result select(const std::string& query, Oid table,
                                  const Values&... values) const {
    return pg::execute({query.c_str(), snapshot_.get()},
                       std::array{pg::Value{REGCLASSOID, ObjectIdGetDatum(table), false},
                                  pg::to_value(values)...});
  }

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

// Reads a part of the report that the page can do without.  If a table is locked or `read` fails,
// its work is rolled back, and the result says which.
enum class Reading : std::uint8_t { done, locked, failed };
Reading try_reading(const std::function<void()>& read);

// A column's value in UTF-8.  NULL gives the empty string.
std::string text_in(const pg::Row& row, std::size_t column);
Fields fields_in(const pg::Row& row, std::size_t column);

// An SQL expression that formats `time` to the minute, as the page shows it.
std::string minute_of(std::string_view time);
// An SQL subquery that adds up the column "impact" over the rows of `from`.  For {"n": 1} and {"n":
// 2}, it gives {"n": 3}.
std::string total_impact_of(std::string_view from);
// signature_columns() gives the first five columns of a select list, and signature_in() reads them
// from a row of the result.
std::string signature_columns(std::string_view at, std::string_view role, std::string_view login);
Signature signature_in(const pg::Row& row);

}  // namespace late_arrival::insight
