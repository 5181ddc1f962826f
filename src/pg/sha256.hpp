// The server's SHA-256.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "pg/datum.hpp"

extern "C" {
#include "common/cryptohash.h"
#include "common/sha2.h"
}

namespace late_arrival::pg {

using Digest = std::array<char, PG_SHA256_DIGEST_LENGTH>;

// As a bytea.  One of another length is cut, or filled with zeros.
template <>
struct Codec<Digest> {
  static constexpr Oid kType = BYTEAOID;
  static Datum encode(const Digest& digest);
  static Digest decode(Datum datum);
};

std::string in_hex(const Digest& digest);

class Sha256 {
 public:
  Sha256();
  ~Sha256() noexcept(false);

  void add(std::string_view bytes);
  void add(const Digest& digest) { add({digest.data(), digest.size()}); }
  Digest finish();

 private:
  void check(int status) const;

  pg_cryptohash_ctx* state_;
  Cleanup cleanup_;
};

}  // namespace late_arrival::pg
