// A mart's columns and their values, as a report shows them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/labels.hpp"
#include "pg/datum.hpp"

namespace late_arrival::insight {

// From the database's encoding.
std::string utf8(const std::string& text);

// A number with all its digits, as the server prints a numeric.  It may be NaN or infinite.
struct Amount {
  std::string digits = "0";

  Amount operator+(const Amount& other) const;
  Amount operator-(const Amount& other) const;
  // For drawing only.  It is always finite.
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

// The members of a jsonb object.  NULL has none.
Fields fields_of(pg::Value json);

// The columns of a mart that are not in its grain: which of them can be totalled, in what order
// they are shown, and with how many decimals.
class Measures {
 public:
  enum class Kind : std::uint8_t { additive, other };

  // In the table's order.
  void add(const std::string& name, Kind kind, bool is_float);
  // Each value that the page shows must come by here first, so that a column's decimals agree.
  void allow_for(const Fields& fields);
  void allow_for(const std::string& name, const Amount& amount);

  [[nodiscard]] const std::vector<std::string>& additive() const { return additive_; }
  [[nodiscard]] bool is_additive(const std::string& name) const;
  // Sums and counts, then the table's other columns, then any that it no longer has.
  [[nodiscard]] std::vector<std::string> in_order(const Fields& fields) const;
  [[nodiscard]] label::NumberStyle style(const std::string& name) const;
  [[nodiscard]] std::string plain(const std::string& name, const Field& field) const;

 private:
  std::vector<std::string> additive_;
  std::vector<std::string> others_;
  std::map<std::string, label::NumberStyle> styles_;
};

}  // namespace late_arrival::insight
