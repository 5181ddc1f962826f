// A link, with its column names resolved against one fact table or partition.  Partitions can
// number their columns differently, so each needs its own BoundLink.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "catalog/sources.hpp"
#include "dimension/members.hpp"

namespace late_arrival::dimension {

class BoundLink {
 public:
  BoundLink(const catalog::DimensionLink& link, const catalog::Source& source,
            const pg::OpenTable& facts, const std::shared_ptr<const Table>& table);

  [[nodiscard]] const Members& members() const { return members_; }
  [[nodiscard]] const Table& table() const { return members_.table(); }
  [[nodiscard]] const std::vector<Column>& key() const { return key_; }
  [[nodiscard]] const Column& date() const { return date_; }
  [[nodiscard]] const std::optional<Column>& surrogate() const { return surrogate_; }

  // The surrogate key for a fact with that natural key and business date.  The value is valid until
  // the next call.
  [[nodiscard]] pg::Value resolve(std::span<const pg::Value> key, pg::Value date) const;

  // Whether an update of a fact changes none of the columns that this link depends on.
  [[nodiscard]] bool is_unaffected(TupleTableSlot* before, TupleTableSlot* after) const;
  // For an update whose new row has a NULL in its natural key: whether the old row had a complete
  // key and the update left the surrogate key alone.  That surrogate key must then be set to NULL.
  [[nodiscard]] bool loses_key(TupleTableSlot* before, TupleTableSlot* after) const;

 private:
  [[nodiscard]] std::optional<pg::Instant> time_of(pg::Value date) const;
  void require_in_range(pg::Value key) const;

  mutable pg::TimeZone zone_;
  std::vector<Column> key_;
  Column date_;
  pg::DateType date_type_;
  std::optional<Column> surrogate_;
  Oid surrogate_type_ = InvalidOid;
  Members members_;
};

}  // namespace late_arrival::dimension
