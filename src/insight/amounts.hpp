// A mart's columns and their values, as a report shows them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/labels.hpp"
#include "pg/datum.hpp"

namespace late_arrival::insight {

// Converts text from the database's encoding.
std::string utf8(const std::string& text);

// A number with all its digits, as the server prints a numeric.  It may be NaN or infinite.
struct Amount {
  std::string digits = "0";

  Amount operator+(const Amount& other) const;
  Amount operator-(const Amount& other) const;
  // An approximation for drawing charts.  NaN gives 0, and the result is always finite.
  [[nodiscard]] double roughly() const;
};

// A column's value.  Text is UTF-8, and cut short if it is long.
struct Field {
  std::string text;
  bool is_number = false;
  bool operator==(const Field&) const = default;
};

// By column name.
using Fields = std::map<std::string, Field>;

// The members of a jsonb object.  The result is empty for NULL.
Fields fields_of(pg::Value json);

// The columns of a mart that are not in its grain: which of them can be totalled, in what order
// they are shown, and with how many decimals.
class Measures {
 public:
  enum class Kind : std::uint8_t { additive, other };

  // Call this for each column, in the table's order.
  void add(const std::string& name, Kind kind, bool is_float);
  // Pass every value that the page will show to one of these first.  They note how many decimals
  // each column needs, so that it is shown with the same number everywhere.
  void allow_for(const Fields& fields);
  void allow_for(const std::string& name, const Amount& amount);

  [[nodiscard]] const std::vector<std::string>& additive() const { return additive_; }
  [[nodiscard]] bool is_additive(const std::string& name) const;
  // The names in `fields`: first sums and counts, then the table's other columns, then columns that
  // have been dropped.
  [[nodiscard]] std::vector<std::string> in_order(const Fields& fields) const;
  [[nodiscard]] label::NumberStyle style(const std::string& name) const;
  [[nodiscard]] std::string plain(const std::string& name, const Field& field) const;

 private:
  std::vector<std::string> additive_;
  std::vector<std::string> others_;
  std::map<std::string, label::NumberStyle> styles_;
};

}  // namespace late_arrival::insight
