// A dimension's stored configuration, with its column names resolved against the table.  Also the
// locks that keep facts and members consistent.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/dimensions.hpp"
#include "pg/json.hpp"
#include "pg/session.hpp"
#include "pg/table.hpp"

namespace late_arrival::dimension {

using Column = pg::TableColumn;

// A valid_to in this year or later means that the version has not ended, as with 9999-12-31.
inline constexpr int kFarFutureYear = 9000;

// The least difference between two values of a date or timestamp column, in microseconds.
std::int64_t resolution_of(const Column& time);

struct Table {
  // Fails if a configured column is missing, or has a type that does not fit its job.
  explicit Table(const catalog::Dimension& dimension);

  // Whether the configuration gives the column a role: natural or surrogate key, placeholder flag,
  // valid_from, valid_to or is_current.
  [[nodiscard]] bool manages(const Column& column) const;
  // The columns that have no such role and are not generated.
  [[nodiscard]] std::vector<Column> attributes() const;
  // Whether a placeholder keeps its value in the column when its real row fills it.
  [[nodiscard]] bool survives_filling(const Column& column) const;
  // The value of valid_to in a version that has not ended, as SQL.
  [[nodiscard]] std::string open_end() const;
  // How many microseconds lie between a version's valid_to and the next one's valid_from.
  [[nodiscard]] std::int64_t end_step() const;
  // The column's default, as SQL.
  [[nodiscard]] std::optional<std::string> default_of(const Column& column) const;
  [[nodiscard]] std::string sql() const { return pg::name_of(oid).sql(); }

  // The natural key as a jsonb object; the values are in the key's order.
  [[nodiscard]] pg::Value key_json(std::span<const pg::Value> key) const;

  TableId id;
  Oid oid;
  catalog::DimensionConfig config;
  std::vector<Column> columns;
  std::vector<Column> natural_key;
  std::optional<Column> surrogate_key;
  std::optional<Column> inferred;
  std::optional<Column> valid_from;
  std::optional<Column> valid_to;
  std::optional<Column> is_current;
};

// Null unless the table is a tracked dimension.  Cached until the table changes.
std::shared_ptr<const Table> table_of(Oid table);

// Switches to a table's owner, with row security off.  If the current role already is the owner,
// there is no switch.  The table's own triggers then keep the search_path and the deferred
// constraints that they were written for.
class AsOwnerOf {
 public:
  explicit AsOwnerOf(Oid table);

 private:
  std::optional<pg::AsRole> other_;
  pg::SettingScope settings_;
};

// The advisory locks on a dimension.  All are held until the transaction ends.
//
//   lock_for_lookup       shared; taken by a transaction that looks members up for its facts
//   lock_for_remapping    exclusive; taken by one that changes which row a fact should point at
//   lock_for_new_members  the shared lock, plus one exclusive lock for the whole database
//
// The first two conflict.  Without that, a loader could insert a fact with the old version's key
// while another transaction adds a new version and repoints only the facts that it can see.  With
// the locks, whichever comes second sees the other's commit.  They also keep a transaction's cached
// members valid until it ends.
//
// The third is for adding a member that no fact can point at yet.  It is one lock for all
// dimensions, so that two loaders that miss members in opposite orders queue instead of
// deadlocking.
void lock_for_lookup(TableId dimension);
void lock_for_new_members(TableId dimension);
void lock_for_remapping(TableId dimension);

}  // namespace late_arrival::dimension
