#include "pg/row_format.hpp"

extern "C" {
#include "access/detoast.h"
}

namespace late_arrival::pg {
namespace {

std::size_t size_of_varlena(std::string_view bytes) {
  if (!bytes.empty() && VARATT_IS_SHORT(bytes.data())) return VARSIZE_SHORT(bytes.data());
  varattrib_4b header;
  std::memcpy(&header, take(bytes, VARHDRSZ).data(), VARHDRSZ);
  return VARSIZE(&header);
}

Datum aligned_copy(std::string_view value) {
  void* copy = palloc_extended(value.size(), MCXT_ALLOC_NO_OOM | MCXT_ALLOC_HUGE);
  if (copy == nullptr) throw std::bad_alloc{};
  return PointerGetDatum(std::memcpy(copy, value.data(), value.size()));
}

}  // namespace

std::string_view take(std::string_view& bytes, std::size_t count) {
  if (count > bytes.size()) throw Error{ERRCODE_DATA_CORRUPTED, "malformed stored rows"};
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

Value bytea_of(std::string_view bytes) { return {BYTEAOID, to_value(bytes).datum, false}; }

void RowFormat::add(Oid type, int position) {
  Field field{type, position, 0, false, call(get_typstorage, type) != TYPSTORAGE_PLAIN};
  call(get_typlenbyval, type, &field.length, &field.is_by_value);
  fields_.push_back(field);
  // Allow a whole Datum even for a smaller type, because pack() writes that much.  The extra byte
  // is in case this field's NULL bit makes the header longer.
  usual_size_ +=
      1 + std::max<std::size_t>(field.length < 0 ? VARATT_SHORT_MAX : field.length, sizeof(Datum));
}

void RowFormat::add_unwanted(int length) {
  fields_.push_back({InvalidOid, -1, static_cast<std::int16_t>(length), false, false});
}

std::size_t RowFormat::put_varlena(const Field& field, Datum value, Bytes& out, std::size_t end,
                                   std::size_t spare) {
  auto* whole = reinterpret_cast<varlena*>(DatumGetPointer(value));
  if (field.takes_short_header && VARATT_CAN_MAKE_SHORT(whole)) {
    const std::size_t size = VARATT_CONVERTED_SHORT_SIZE(whole);
    SET_VARSIZE_SHORT(out.data() + end, size);
    std::memcpy(out.data() + end + VARHDRSZ_SHORT, VARDATA(whole), size - VARHDRSZ_SHORT);
    return end + size;
  }
  if (VARATT_IS_EXTERNAL(whole)) whole = call(detoast_external_attr, whole);
  const std::size_t size = VARSIZE_ANY(whole);
  if (size > VARATT_SHORT_MAX) out.resize(end + size + spare, boost::container::default_init);
  std::memcpy(out.data() + end, whole, size);
  return end + size;
}

void RowFormat::pack_expanded(std::span<const Value> row, Bytes& out) const {
  auto field = fields_.begin();
  const auto expanded = [&](int at) {
    NullableDatum value{row[at].datum, row[at].is_null};
    if ((field++)->length == -1 && !value.isnull) {
      value.value = PointerGetDatum(
          call(pg_detoast_datum_packed, reinterpret_cast<varlena*>(DatumGetPointer(value.value))));
    }
    return value;
  };
  pack(expanded, 0, out);
}

std::uint8_t RowFormat::unpack(std::string_view& bytes, std::span<Value> row) const {
  const std::string_view header = take(bytes, header_size());
  unsigned bit = kTagBits;
  for (const Field& field : fields_) {
    Value value{field.type};
    value.is_null = (header[bit / 8] & 1U << bit % 8) != 0;
    ++bit;
    const std::string_view stored =
        value.is_null ? "" : take(bytes, field.length < 0 ? size_of_varlena(bytes) : field.length);
    if (field.position < 0) continue;

    if (value.is_null) {
      value.datum = 0;
    } else if (field.is_by_value) {
      alignas(Datum) std::array<char, sizeof(Datum)> number;
      std::memcpy(number.data(), stored.data(), stored.size());
      value.datum = fetch_att(number.data(), true, field.length);
    } else if (field.length < 0 && VARATT_IS_SHORT(stored.data())) {
      value.datum = PointerGetDatum(stored.data());
    } else {
      value.datum = aligned_copy(stored);
    }
    row[field.position] = value;
  }
  return header.front() & ((1U << kTagBits) - 1);
}

}  // namespace late_arrival::pg
