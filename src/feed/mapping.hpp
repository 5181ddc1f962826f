// How the columns of an origin or snapshot become those of a target, as SQL over the aliases
// "s" for the origin and "t" for the target.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pg/table.hpp"

namespace late_arrival::feed {

struct LoadedColumn {
  pg::TableColumn to;
  // SQL for the value, converted to the target's type but without its domain or length limit.
  std::string value;
  // The origin's column.  Nullopt if the value comes from Mapping::supply().
  std::optional<pg::TableColumn> from;
  // Whether an update of an existing row writes this column.  False for keys and identity columns.
  bool is_updated;
};

// How a value compares with the target's.
enum class Likeness : char { same = 's', different = 'd', target_is_null = 'n' };

class Mapping {
 public:
  // Pairs the columns by name.  Those that the extension fills are never loaded.
  Mapping(const pg::OpenTable& origin, const pg::OpenTable& target,
          const std::vector<std::string>& key);

  // The key's columns come first.
  [[nodiscard]] const std::vector<LoadedColumn>& columns() const { return columns_; }
  [[nodiscard]] std::size_t key_size() const { return key_size_; }
  [[nodiscard]] std::span<const LoadedColumn> key() const {
    return std::span{columns_}.first(key_size_);
  }
  [[nodiscard]] const pg::TableName& origin() const { return origin_; }
  [[nodiscard]] Oid target() const { return target_; }
  // The target's columns that could be loaded, if the origin had them.
  [[nodiscard]] const std::vector<pg::TableColumn>& lacking() const { return lacking_; }

  // Loads the SQL expression `value` into a column that the origin lacks.  Returns false, and does
  // nothing, if the column is not among lacking().
  bool supply(const std::string& name, const std::string& value, bool is_updated);
  // Fails if the origin lacks a column that `is_needed`.
  void require(const std::function<bool(const pg::TableColumn&)>& is_needed) const;

  // The columns' types, named c0, c1 and so on so that no name of the user's can clash with ours.
  [[nodiscard]] std::vector<pg::Column> row_columns() const;
  [[nodiscard]] std::vector<std::string> values() const;
  // "d.c0", "d.c1" and so on.
  [[nodiscard]] std::vector<std::string> values_in(const char* alias) const;

  // Conditions on "t", given an expression for each column.
  [[nodiscard]] std::string same_key(const std::vector<std::string>& values) const;
  // Ignores the values that come from supply().
  [[nodiscard]] std::string differs(const std::vector<std::string>& values) const;
  // A text with the Likeness of each column.
  [[nodiscard]] std::string likenesses(const std::vector<std::string>& values) const;

  // Fails if a key is NULL in a row that begins with the loaded columns.
  void require_key(const TupleTableSlot& row) const;

 private:
  pg::TableName origin_;
  Oid target_;
  std::vector<LoadedColumn> columns_;
  std::size_t key_size_;
  std::vector<pg::TableColumn> lacking_;
};

}  // namespace late_arrival::feed
