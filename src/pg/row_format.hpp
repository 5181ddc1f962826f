// Rows as bytes, with each value as the server itself stores it.
//
// This is much quicker than pg/packing.hpp, takes every type, and runs none of a type's code.  But
// the bytes are valid only in the database that wrote them, or in a copy of it made by pg_upgrade
// or physical replication.  So use it only for data that can be computed again after a restore.
//
// A row begins with a header: two bits for a tag that the caller chooses, then a NULL bit for each
// field, rounded up to whole bytes.  The values that are not NULL follow, with no padding.  The
// row (12, NULL) as two integers takes five bytes.
#pragma once

#include <boost/container/vector.hpp>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "pg/datum.hpp"

namespace late_arrival::pg {

using Bytes = boost::container::vector<char>;

inline std::string_view view_of(const Bytes& bytes) { return {bytes.data(), bytes.size()}; }
Value bytea_of(std::string_view bytes);
// Takes that many bytes off the front.  Fails if there are fewer.
std::string_view take(std::string_view& bytes, std::size_t count);

class RowFormat {
 public:
  // `position` is where pack() finds the value, and where unpack() puts it.
  void add(Oid type, int position);
  // A value that unpack() passes over.  The length is the type's, or -1 if that varies.
  void add_unwanted(int length);

  // `value_at` gives a NullableDatum for a position.  An out-of-line value is fetched.
  template <typename ValueAt>
  void pack(const ValueAt& value_at, std::uint8_t tag, Bytes& out) const;
  void pack(std::span<const Value> row, Bytes& out) const {
    pack([&](int at) { return NullableDatum{row[at].datum, row[at].is_null}; }, 0, out);
  }
  // Like pack(), but it decompresses values first, so that the same values give the same bytes.
  void pack_expanded(std::span<const Value> row, Bytes& out) const;

  // Appends a row that was packed with tag 0, and gives it another.
  static void repack(std::string_view row, std::uint8_t tag, Bytes& out) {
    const auto start = out.insert(out.end(), row.begin(), row.end());
    *start = static_cast<char>(*start | tag);
  }

  // Takes a row off the front of `bytes`, and gives its tag.  Values may point into the bytes.
  std::uint8_t unpack(std::string_view& bytes, std::span<Value> row) const;

 private:
  static constexpr unsigned kTagBits = 2;

  struct Field {
    Oid type;
    int position;
    std::int16_t length;
    bool is_by_value;
    bool takes_short_header;
  };

  [[nodiscard]] std::size_t header_size() const { return (kTagBits + fields_.size() + 7) / 8; }
  // Writes a value at `end`, keeps `out` at least `spare` bytes longer, and gives the new end.
  static std::size_t put_varlena(const Field& field, Datum value, Bytes& out, std::size_t end,
                                 std::size_t spare);

  std::vector<Field> fields_;
  // Enough bytes for any row whose variable-length values are all short.
  std::size_t usual_size_ = 1;
};

template <typename ValueAt>
void RowFormat::pack(const ValueAt& value_at, std::uint8_t tag, Bytes& out) const {
  const std::size_t start = out.size();
  out.resize(start + usual_size_, boost::container::default_init);
  std::size_t end = start;
  out[end++] = static_cast<char>(tag);
  for (std::size_t i = 1; i < header_size(); ++i) out[end++] = 0;

  unsigned bit = kTagBits;
  for (const Field& field : fields_) {
    const NullableDatum value = value_at(field.position);
    if (value.isnull) {
      out[start + bit / 8] = static_cast<char>(out[start + bit / 8] | 1U << bit % 8);
    } else if (field.length < 0) {
      end = put_varlena(field, value.value, out, end, usual_size_);
    } else {
      alignas(Datum) std::array<char, sizeof(Datum)> number;
      if (field.is_by_value) {
        store_att_byval(number.data(), value.value, field.length);
        std::memcpy(out.data() + end, number.data(), number.size());
      } else {
        std::memcpy(out.data() + end, DatumGetPointer(value.value), field.length);
      }
      end += field.length;
    }
    ++bit;
  }
  out.resize(end, boost::container::default_init);
}

}  // namespace late_arrival::pg
