// The SQL of merge_dimension(): how the columns of the changes match the dimension's, the query
// that reads both, and the statements that write the plan.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dimension/table.hpp"
#include "pg/query.hpp"

namespace late_arrival::dimension {

class MergeStatements {
 public:
  // A row of read_statement() has columns(), followed by these.  kFlag is the placeholder flag in a
  // stored row, and the delete flag in a change.
  enum Extra { kIsStored, kFrom, kTo, kFlag };
  // What a column is: part of the natural key, a type 2 attribute, a type 1 attribute, or an
  // attribute that the changes lack and that is carried over from a stored row.
  enum class Part : std::uint8_t { key, versioned, overwritten, carried };

  struct Mapped {
    Column column;
    Part part;
    std::string from_changes;
  };

  MergeStatements(const Table& table, Oid changes, const std::optional<std::string>& effective_at,
                  const std::optional<std::string>& deleted);

  // The natural key comes first.
  [[nodiscard]] const std::vector<Mapped>& columns() const { return columns_; }
  [[nodiscard]] int width() const { return static_cast<int>(columns_.size()); }
  [[nodiscard]] Oid time_type() const { return time_.type; }
  [[nodiscard]] const std::string& changes_name() const { return changes_.name; }
  [[nodiscard]] pg::Error invalid(const std::string& why) const;

  // The changes, and the stored rows of the members that they name.
  [[nodiscard]] std::string read_statement() const;
  [[nodiscard]] std::vector<pg::Column> read_columns() const;

  [[nodiscard]] std::vector<pg::Column> planned_columns() const;
  // What a version that has not ended gets as its valid_to.
  [[nodiscard]] pg::Value read_open_end() const;
  void write(const pg::NamedRows& planned, pg::Value open_end) const;

 private:
  void match_columns(const pg::OpenTable& changes);
  void match_time(const pg::OpenTable& changes, std::optional<std::string> name);
  [[nodiscard]] std::string flag_named(const pg::OpenTable& changes, const std::string& name) const;
  [[nodiscard]] std::vector<pg::Column> columns_then(std::initializer_list<pg::Column> more) const;
  [[nodiscard]] std::string same_key(const char* alias) const;

  const Table& table_;
  pg::TableName changes_;
  std::vector<Mapped> columns_;
  pg::Column time_{"", TIMESTAMPTZOID};
  std::string effective_at_;
  std::string deleted_ = "false";
};

}  // namespace late_arrival::dimension
