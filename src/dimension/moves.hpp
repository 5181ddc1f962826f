// Goes through the facts of a source, and finds those that do not point at their members.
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
  // A row is a fact's table and address, and then key_0, key_1 and so on: what each link's
  // surrogate key should be.
  enum Position { kTable, kAddress, kFirstKey };

  // Makes placeholders as needed.  `members` is a JSON array of the first link's natural keys to
  // keep to.  Needs to act as the source's owner.
  Moves(const catalog::Source& source, std::span<const BoundLink> links,
        const std::optional<std::string>& members = {});

  // They are named "moves".  Without `members`, they are in the order of tables(), and then of
  // their addresses.
  [[nodiscard]] const pg::NamedRows& rows() const { return rows_; }
  // The source itself, or the partitions that have any.
  [[nodiscard]] const std::vector<Oid>& tables() const { return tables_; }
  [[nodiscard]] std::int64_t facts_read() const { return facts_read_; }

 private:
  [[nodiscard]] std::span<const pg::Value> key_in(const pg::RowValues& fact,
                                                  std::size_t link) const;
  [[nodiscard]] bool are_members_cached(const pg::RowValues& fact) const;
  void resolve(const pg::RowValues& fact);
  void resolve_all(const pg::NamedRows& facts);

  std::span<const BoundLink> links_;
  // Where a fact, as read, has each link's surrogate key.  Its natural key follows.
  std::vector<std::size_t> positions_;
  pg::NamedRows rows_;
  std::vector<Oid> tables_;
  std::int64_t facts_read_ = 0;
  pg::RowValues move_;
};

}  // namespace late_arrival::dimension
