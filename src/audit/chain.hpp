// The hash chain over a mart's runs.
//
// Each run has a link.  Its digest is the SHA-256 of six digests, end to end: that of the link
// before, and those of the five parts below.  So whoever has kept a link's digest can tell whether
// anything up to that run has changed.  docs/audit.md has the format, for an auditor's own tools.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/packing.hpp"
#include "pg/session.hpp"
#include "pg/sha256.hpp"

namespace late_arrival::audit {

inline constexpr RunId kLastRun{PG_INT64_MAX};

// The digest of the rows that a run stored in each table.  All zeros if it stored none there.
struct Parts {
  pg::Digest run;
  pg::Digest rows;
  pg::Digest causes;
  pg::Digest adjustments;
  pg::Digest baseline;

  [[nodiscard]] pg::Digest digest_after(const pg::Digest& previous) const;
};

struct Link {
  RunId run;
  pg::Digest digest;
  pg::Digest rows;
  pg::Digest baseline;
  // How many more audit rows make the next baseline due.  It is only bookkeeping, and is not
  // hashed.
  std::int64_t rows_to_baseline;
};

// The digest of some rows of our tables, each packed as a line of UTF-8.
class RowHasher {
 public:
  // Causes have no id to give them an order, so their lines are sorted.
  enum class Order : std::uint8_t { as_added, sorted };

  explicit RowHasher(Order order = Order::as_added) : order_{order} {}

  void add(std::span<const pg::Value> row);
  // Returns the digest, and resets the hasher for the next rows.
  pg::Digest finish();

 private:
  void hash(std::string_view bytes);

  Order order_;
  MemoryContext memory_ = CurrentMemoryContext;
  pg::Packer line_;
  std::vector<std::string> lines_;
  std::optional<pg::Sha256> hash_;
};

// Whether the database's runs have links.  Those of version 0.1.0 get theirs when it is migrated.
bool is_chained();

// The last link up to that run.
std::optional<Link> head_of(TableId mart, const pg::HeldSnapshot& snapshot,
                            RunId through = kLastRun);
std::map<RunId, Link> links_of(TableId mart, const pg::HeldSnapshot& snapshot);
// Gives the new link's digest.
pg::Digest add_link(TableId mart, RunId run, const pg::Digest& previous, const Parts& parts,
                    std::int64_t rows_to_baseline);

// Computes each run's digests from the rows that are in the tables now, to compare with its link.
std::map<RunId, Parts> parts_of_runs(TableId mart, const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::audit
