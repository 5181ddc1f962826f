// Packs values into text, so that many rows can be stored in one row of an internal table.
//
// Each value ends in a tab.  NULL is \N, a value that was left out is \U, and within a value \t is
// a tab and \\ a backslash.  Dates are days from 2000-01-01 and timestamps microseconds, numbers
// are exact decimals, and a value whose form is not plain (see pg/form.hpp) is JSON.  So the text
// reads the same on any server and with any settings.
//
// For example, (date '2000-01-03', 'Albany', NULL) becomes 2<tab>Albany<tab>\N<tab>.
#pragma once

#include <string>
#include <string_view>

#include "pg/datum.hpp"
#include "pg/form.hpp"

namespace late_arrival::pg {

// Up to this size, packed text fits a page with its row, and needs no TOAST.
inline constexpr std::size_t kPackedBytesPerRow = 7000;

class Packer {
 public:
  // A value that is not plain must be jsonb.
  void add(Form form, Value value);
  void add(std::string_view text);
  void add(std::int64_t number);
  void add_left_out();

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::size_t size() const { return text_.size(); }
  void cut_to(std::size_t size) { text_.resize(size); }

 private:
  template <typename Number>
  void add_number(Number number);

  std::string text_;
};

// Fails on text that no Packer wrote.
class Unpacker {
 public:
  // It reads the value in place.
  explicit Unpacker(Value text);

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  Value next(Form form);
  std::string next_text();
  std::int64_t next_integer();
  // Passes over the next value if it was left out, and says whether it was.
  bool skip_left_out();

 private:
  std::string_view next_field();

  std::string_view rest_;
};

}  // namespace late_arrival::pg
