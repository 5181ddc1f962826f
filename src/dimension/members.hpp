// Finds a fact's member, making a placeholder if there is none.
//
// Members are cached for the transaction, which holds the dimension's lock.  The cache is emptied
// when the transaction writes to a dimension, when any part of it rolls back, and when it is full.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/scoped_value.hpp"
#include "dimension/table.hpp"

namespace late_arrival::dimension {

// A key with a NULL in it has no member.
inline bool is_whole(std::span<const pg::Value> key) {
  return std::ranges::none_of(key, &pg::Value::is_null);
}

// While it lasts, the cache does not count as full, so that it keeps what look_up_all() finds.
class BatchOfLookUps {
 public:
  BatchOfLookUps();

 private:
  ScopedValue<bool> is_open_;
};

class Members {
 public:
  // `key_columns` are the fact's.  Versions without a zone begin in `zone`.
  Members(std::shared_ptr<const Table> table, std::vector<Column> key_columns, pg::TimeZone zone,
          bool has_foreign_key);

  [[nodiscard]] const Table& table() const { return *table_; }

  // The surrogate key of the latest version that began by that time, else of the earliest.  NULL
  // if the dimension has no such key, or has no such member and takes no placeholders.  It is valid
  // until the next call.
  [[nodiscard]] pg::Value resolve(std::span<const pg::Value> key,
                                  std::optional<pg::Instant> at) const;

  [[nodiscard]] bool is_cached(std::span<const pg::Value> key) const;
  // Caches the members of many facts with one query.  Their keys begin at that column.
  void look_up_all(const pg::NamedRows& facts, std::size_t first_column) const;

 private:
  [[nodiscard]] bool must_check_snapshot() const {
    return has_foreign_key_ && IsolationUsesXactSnapshot();
  }
  [[nodiscard]] std::string select(const std::string& columns, const std::string& rest) const;
  [[nodiscard]] std::string image_of(std::span<const pg::Value> key) const;
  void remember(const std::string& image, pg::Value surrogate, pg::Value valid_from) const;
  void load_all() const;
  [[nodiscard]] pg::Result look_up(std::span<const pg::Value> key) const;
  [[nodiscard]] pg::Result infer(std::span<const pg::Value> key) const;

  std::shared_ptr<const Table> table_;
  std::vector<Column> key_columns_;
  std::vector<int16> key_lengths_;
  mutable pg::TimeZone zone_;
  bool has_foreign_key_;
  // Tells this link's entries from others' in the cache.
  std::string prefix_;
  std::uint32_t link_ = 0;
  const char* lookup_;
  mutable const char* insert_ = nullptr;
};

void forget_members();
// Whether the statement under way is our own insert of a placeholder into that dimension.
bool is_inferring(TableId dimension);
void watch_transactions();

}  // namespace late_arrival::dimension
