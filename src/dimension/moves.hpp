// Scans the facts of a source and lists those whose surrogate key is wrong.  Each entry of the
// list, a "move", has the fact's location and the keys that it should have.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dimension/bound_link.hpp"

namespace late_arrival::dimension {

class Moves {
 public:
  // The columns of a move: the fact's tableoid and ctid, then key_0, key_1 and so on, with the
  // right surrogate key for each link.
  enum Position { kTable, kAddress, kFirstKey };

  // Does the scan, inserting placeholders as needed.  If `members`, a JSON array of the first
  // link's natural keys, is given, only their facts are read.  Call it as the source's owner.
  Moves(const catalog::Source& source, std::span<const BoundLink> links,
        const std::optional<std::string>& members = {});

  // The moves, which a statement can read under the name "moves".  Without `members`, they are in
  // the order of tables(), and within a table in ctid order.
  [[nodiscard]] const pg::NamedRows& rows() const { return rows_; }
  // The tables that have moves: the source itself, or some of its partitions.
  [[nodiscard]] const std::vector<Oid>& tables() const { return tables_; }
  [[nodiscard]] std::int64_t facts_read() const { return facts_read_; }

 private:
  [[nodiscard]] std::span<const pg::Value> key_in(const pg::RowValues& fact,
                                                  std::size_t link) const;
  [[nodiscard]] bool are_members_cached(const pg::RowValues& fact) const;
  void resolve(const pg::RowValues& fact);
  void resolve_all(const pg::NamedRows& facts);

  std::span<const BoundLink> links_;
  // For each link, the position of its surrogate key in a scanned row.  Its natural key comes next.
  std::vector<std::size_t> positions_;
  pg::NamedRows rows_;
  std::vector<Oid> tables_;
  std::int64_t facts_read_ = 0;
  pg::RowValues move_;
};

}  // namespace late_arrival::dimension
