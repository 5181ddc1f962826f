// A dimension's configuration in terms of its table as it is now.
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

// An end from this year on stands for none, as 9999-12-31 often does.
inline constexpr int kFarFutureYear = 9000;

// The least difference between two values of a date or timestamp column, in microseconds.
std::int64_t resolution_of(const Column& time);

struct Table {
  // Fails if a configured column is missing, or has a type that does not fit its job.
  explicit Table(const catalog::Dimension& dimension);

  // Whether the extension gives the column its values.
  [[nodiscard]] bool manages(const Column& column) const;
  // The rest, but for generated ones.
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

// Acts as a table's owner, unless the current role is that owner: then the table's own triggers
// keep the search_path and the deferred constraints that they were written for.
class AsOwnerOf {
 public:
  explicit AsOwnerOf(Oid table);

 private:
  std::optional<pg::AsRole> other_;
  pg::SettingScope settings_;
};

// The locks on a dimension, which last until the transaction ends.
//
// A transaction that has looked members up holds the dimension in share mode, and one that changes
// which member a fact points at holds it alone.  So the one sees the other's commit, whichever
// comes first, and what a transaction has looked up stays true until it ends.  Adding members that
// no fact can have used yet takes one lock for the whole database, so that two loaders that miss
// members in opposite orders queue instead of deadlocking.
void lock_for_lookup(TableId dimension);
void lock_for_new_members(TableId dimension);
void lock_for_remapping(TableId dimension);

}  // namespace late_arrival::dimension
