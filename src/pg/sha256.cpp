#include "pg/sha256.hpp"

#include "pg/row_format.hpp"

namespace late_arrival::pg {

Datum Codec<Digest>::encode(const Digest& digest) {
  return bytea_of({digest.data(), digest.size()}).datum;
}

Digest Codec<Digest>::decode(Datum datum) {
  Digest digest{};
  text_in(datum).copy(digest.data(), digest.size());
  return digest;
}

std::string in_hex(const Digest& digest) {
  std::string text(2 * digest.size(), '0');
  hex_encode(digest.data(), digest.size(), text.data());
  return text;
}

Sha256::Sha256() : state_{call(pg_cryptohash_create, PG_SHA256)} {
  check(pg_cryptohash_init(state_));
}

Sha256::~Sha256() noexcept(false) { cleanup_(pg_cryptohash_free, state_); }

void Sha256::add(std::string_view bytes) {
  check(pg_cryptohash_update(state_, reinterpret_cast<const uint8*>(bytes.data()), bytes.size()));
}

Digest Sha256::finish() {
  Digest digest{};
  check(pg_cryptohash_final(state_, reinterpret_cast<uint8*>(digest.data()), digest.size()));
  return digest;
}

void Sha256::check(int status) const {
  if (status == 0) return;
  throw Error{ERRCODE_INTERNAL_ERROR,
              fmt::format("could not compute SHA-256: {}", pg_cryptohash_error(state_))};
}

}  // namespace late_arrival::pg
