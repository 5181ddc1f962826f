// Some values of a key, and the condition that finds the rows which have them.
//
// For customers 7 and 9 that is "customer_id = ANY ('{7,9}')", which an index can answer.  A key of
// several columns gets a list for each column.  So the condition for (1, 'a') and (2, 'b') also
// passes (1, 'b'), and callers must allow for extra rows.
#pragma once

#include <boost/container/flat_set.hpp>
#include <boost/container/small_vector.hpp>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "pg/query.hpp"
#include "pg/row_format.hpp"

namespace late_arrival::mart {

// Numbers that the caller attaches to a value, such as those of the marks that led to it.
using Tags = boost::container::small_flat_set<int, 2>;

// "value = ANY (array)"
Node* is_among(Node* value, pg::Value array);

class KeySet {
 public:
  // In a join, NULL matches nothing.  In GROUP BY, it matches NULL.
  enum class Nulls : bool { match_nothing, match };

  // The columns are expressions whose types can be hashed.
  KeySet(std::vector<Node*> columns, Nulls nulls, std::size_t max_values = 200'000);

  // An integer may have another width than its column.
  void add(std::span<const pg::Value> values, const Tags& tags = {});

  [[nodiscard]] const std::vector<Node*>& columns() const { return columns_; }
  [[nodiscard]] std::size_t size() const { return packed_.size(); }
  [[nodiscard]] bool empty() const { return packed_.empty() && !is_overfull_; }
  [[nodiscard]] bool has_null() const { return has_null_; }
  // Whether there were too many values to list.  The set then holds none of them.
  [[nodiscard]] bool is_overfull() const { return is_overfull_; }

  // Null if it is overfull.
  [[nodiscard]] Node* condition() const { return condition_over(columns_); }
  // The same, for another copy of the columns.
  [[nodiscard]] Node* condition_over(const std::vector<Node*>& columns) const;
  // The tags that were added with equal values.  Null if there are none.
  [[nodiscard]] const Tags* tags_of(std::span<const pg::Value> values) const;
  // The values last as long as the set and the current memory context.
  [[nodiscard]] std::vector<pg::RowValues> values() const;

 private:
  [[nodiscard]] std::uint64_t hash_of(std::span<const pg::Value> values) const;
  [[nodiscard]] Node* condition_on(Node* key, std::size_t column,
                                   const std::vector<pg::RowValues>& rows) const;

  std::vector<Node*> columns_;
  Nulls nulls_;
  std::size_t max_values_;
  std::vector<Oid> types_;
  std::vector<std::pair<FmgrInfo*, Oid>> hash_functions_;
  pg::RowFormat format_;

  std::unordered_set<std::string> packed_;
  std::unordered_map<std::uint64_t, Tags> tags_;
  std::size_t bytes_ = 0;
  bool has_null_ = false;
  bool is_overfull_ = false;
};

}  // namespace late_arrival::mart
