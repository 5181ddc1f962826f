// How far each mart has read a polled source: see capture/poll.hpp.
//
// A poll starts a little before the watermark, and so reads some rows again.  For those rows we
// keep counts and hashes, which tell the next poll whether they have changed.  Consumer 0 is not a
// mart: it is the poll that counts arrivals for the statistics.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/change_kind.hpp"
#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::catalog::watermarks {

// The rows that have the same dates and kind, and were modified within one slice of time.
struct Group {
  TimestampTz slice;
  Day date;  // kOpenStart for undated rows
  Day arrival;
  ChangeKind kind;

  auto operator<=>(const Group&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
  [[nodiscard]] BusinessDate business_date() const {
    return is_finite(date) ? BusinessDate{date} : std::nullopt;
  }
};

struct Digest {
  std::int64_t rows = 0;
  std::uint64_t hash = 0;

  bool operator==(const Digest&) const = default;
};

struct Position {
  TimestampTz watermark = DT_NOBEGIN;
  std::map<Group, Digest> seen;

  bool operator==(const Position&) const = default;
};

std::optional<Position> find(TableId source, TableId consumer);
void save(TableId source, TableId consumer, const Position& position);

// Whether `every` microseconds have passed since the last full scan.  If so, it records that one
// begins now.
bool start_full_scan(TableId source, TableId consumer, std::optional<std::int64_t> every);

void forget(TableId source);
// Forgets the consumer's positions in all other sources.
void keep_only(TableId consumer, const std::vector<TableId>& sources);

}  // namespace late_arrival::catalog::watermarks
