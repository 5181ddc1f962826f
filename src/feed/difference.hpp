// The rows that a load must write to its target.  They spill to disk past work_mem.
#pragma once

#include <cstdint>
#include <span>

#include "feed/mapping.hpp"

namespace late_arrival::feed {

// The add functions collect rows.  Each of the last four functions writes one kind, as the target's
// owner, and returns the number of rows written.  Rows are found by key and not by ctid, so a row
// that another transaction has updated meanwhile is still found.
class Difference {
 public:
  explicit Difference(const Mapping& mapping);

  // The values begin with the mapping's columns.
  void add_new(std::span<const pg::Value> values) const;
  void add_changed(std::span<const pg::Value> values) const;
  // The target keeps its value wherever `is_set` is false.
  void add_partly_changed(std::span<const pg::Value> values, const std::vector<bool>& is_set);
  // Here the values need only begin with the key.
  void add_gone(std::span<const pg::Value> values) const;

  // The text of a key that more than one new row has.
  [[nodiscard]] std::optional<std::string> repeated_new_key() const;

  [[nodiscard]] std::int64_t delete_gone() const;
  [[nodiscard]] std::int64_t void_gone(const std::string& flag) const;
  [[nodiscard]] std::int64_t update_changed() const;
  [[nodiscard]] std::int64_t insert_new() const;

 private:
  [[nodiscard]] std::int64_t write(const pg::NamedRows& rows, const std::string& sql) const;

  const Mapping& mapping_;
  std::string target_;
  pg::NamedRows new_;
  pg::NamedRows changed_;
  pg::NamedRows gone_;
  bool has_partial_changes_ = false;
};

}  // namespace late_arrival::feed
