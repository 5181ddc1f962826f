// Tables as the server's catalogs describe them: names, columns, privileges and partitions.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pg/sql.hpp"

namespace late_arrival::pg {

struct TableName {
  std::string schema;
  std::string name;

  [[nodiscard]] std::string sql() const { return pg::quoted(schema, name); }
  bool operator==(const TableName&) const = default;
};

// Fails if there is no such table.
TableName name_of(Oid table);
// Ignores privileges.  Gives InvalidOid if there is no such table.
Oid find_table(const TableName& name);

struct TableColumn : Column {
  AttrNumber number;
  bool generated;
  bool not_null;
  bool is_identity;
  // An identity column has one too.
  bool has_default;
  // It is generated when read, so a trigger sees no value in it.
  bool is_virtual;
};

// Deforming a stored row cannot fail, so this needs no gate.
inline Value value_in(TupleTableSlot* row, const TableColumn& column) {
  Value value{column.type};
  value.datum = slot_getattr(row, column.number, &value.is_null);
  return value;
}

// A table that stays open until the scope ends, and locked until the transaction does.
class OpenTable {
 public:
  OpenTable(Oid table, LOCKMODE lock);
  ~OpenTable() noexcept(false);

  [[nodiscard]] Relation get() const { return relation_; }
  [[nodiscard]] Oid oid() const { return RelationGetRelid(relation_); }
  [[nodiscard]] const char* name() const { return RelationGetRelationName(relation_); }
  [[nodiscard]] const FormData_pg_class& form() const { return *relation_->rd_rel; }

  [[nodiscard]] std::vector<TableColumn> columns() const;
  [[nodiscard]] std::optional<TableColumn> column(std::string_view name) const;
  // The column that a user's argument means.
  [[nodiscard]] TableColumn match_column(const std::string& argument) const;
  [[nodiscard]] std::vector<TableColumn> match_columns(
      const std::vector<std::string>& arguments) const;
  [[nodiscard]] bool has_column_like(const std::string& argument) const;

 private:
  Relation relation_;
  Cleanup cleanup_;
};

bool differ_in_case_alone(const std::string& left, const std::string& right);
// The position of the name that a user's argument means: the exact match, or else the only name
// that differs in case alone.  Otherwise it fails with "column ... of <whose> does not exist", or
// "is ambiguous".
std::size_t match_name(const std::string& argument, const std::vector<std::string>& names,
                       const std::string& whose);

template <typename Columns>
std::vector<std::string> names_of(const Columns& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

// The columns of its primary key, or else of its replica identity.
std::vector<AttrNumber> key_of(const OpenTable& table);
// A table's name as a user gives it, as in 'reports."Daily Sales"'.  `what` says what it is for.
RangeVar* parse_table_name(const std::string& name, const char* what);

// Reads the rows as a TableScan does, until `on_row` gives false.  What `on_row` allocates is freed
// before the next row.
void for_each_stored_row(Relation table, const std::function<bool(TupleTableSlot&)>& on_row);

// Updates the table's row in pg_class without changing it, so that the table looks altered by this
// transaction.  Needs a lock that keeps VACUUM away.
void mark_as_altered(Oid table);

void lock_table(Oid table, LOCKMODE lock);
void unlock_table(Oid table, LOCKMODE lock);
// Whether the table has no pages of its own.
bool is_empty(const OpenTable& table);
Oid owner_of(Oid table);
bool owns(Oid role, Oid table);
void require_ownership(Oid table);
// Whether the role may see every row and column.
bool can_read_all(Oid role, Oid table);

// The table, then its parents, then theirs, by partitioning or inheritance.
std::vector<Oid> with_ancestors(Oid table);
// Takes no lock.
bool is_partitioned(Oid table);
// The table, then everything below it, all share-locked.
std::vector<Oid> with_descendants(Oid table);
// The same, but only the table is locked.  One of the others may be dropped at any moment.
std::vector<Oid> with_unlocked_descendants(Oid table);

}  // namespace late_arrival::pg
