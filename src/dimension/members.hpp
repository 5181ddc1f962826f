// The dimension module keeps each fact's surrogate key pointing at the right row of a dimension,
// whichever of the two rows is written first.  A "member" is one natural key of a dimension, such
// as customer 7.  In a type 2 dimension a member has several rows, its versions.
//
// Say that a sale of 22 March for customer 7 is inserted, and there is no such customer.  A trigger
// inserts a placeholder row for customer 7, which gets surrogate key 1, and stores 1 in the sale.
// When the real customer is inserted, its values overwrite the placeholder, so key 1 stays right.
// Later a version that begins on 20 March is added, with key 2.  The sale falls in that version, so
// it is "repointed": its key is updated to 2.  A sale of 10 March keeps key 1.
//
//   table              a dimension's configuration, matched to its columns; the locks
//   bound_link         a link from facts to a dimension, matched to the facts' columns
//   link_rules         checks that a link's columns fit
//   facts              the triggers on fact tables, and repointing
//   moves              finds the facts whose surrogate key is wrong
//   rewrite            sets many keys by rewriting the table; rewrite_rules says when that is safe
//   placeholder        the values of a placeholder row
//   admit.cpp          the BEFORE trigger on a dimension: takes locks and fills placeholders
//   changes            its AFTER trigger: lists placeholders and starts repointing
//   written_row        what both triggers ask about a written row
//   replication        the special cases of a dimension on a logical subscriber
//   merge.cpp          merge_dimension(); merge_member plans it, and merge_statements has its SQL
//
// This file looks up a fact's member, and inserts a placeholder if there is none.  Members are
// cached until the transaction ends, which is safe because it holds the dimension's lock (see
// table.hpp).  The cache is emptied when the transaction itself writes to a dimension, when a
// subtransaction rolls back, and when it is full.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/scoped_value.hpp"
#include "dimension/table.hpp"

namespace late_arrival::dimension {

// Whether no column of a natural key is NULL.  A key with a NULL has no member.
inline bool is_whole(std::span<const pg::Value> key) {
  return std::ranges::none_of(key, &pg::Value::is_null);
}

// While this object exists, the cache is not emptied for being full.  Otherwise the members that
// look_up_all() loads could be evicted before resolve() uses them.
class BatchOfLookUps {
 public:
  BatchOfLookUps();

 private:
  ScopedValue<bool> is_open_;
};

// Looks up members for one link.
class Members {
 public:
  // `key_columns` are the fact table's columns that hold the natural key.  A valid_from without a
  // time zone is read in `zone`. `has_foreign_key` says whether the facts have one to the
  // dimension.
  Members(std::shared_ptr<const Table> table, std::vector<Column> key_columns, pg::TimeZone zone,
          bool has_foreign_key);

  [[nodiscard]] const Table& table() const { return *table_; }

  // Returns the surrogate key of the latest version that began at or before `at`, or else of the
  // earliest version.  Returns NULL if the dimension has no surrogate key, or if the member is
  // missing and the dimension takes no placeholders.  The value is valid until the next call.
  [[nodiscard]] pg::Value resolve(std::span<const pg::Value> key,
                                  std::optional<pg::Instant> at) const;

  [[nodiscard]] bool is_cached(std::span<const pg::Value> key) const;
  // Caches the members of many facts with one query.  In each row of `facts`, the natural key
  // begins at `first_column`.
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
  // The bytes of link_. All links share one cache, and this prefix keeps their entries apart.
  std::string prefix_;
  std::uint32_t link_ = 0;
  const char* lookup_;
  mutable const char* insert_ = nullptr;
};

// Empties the cache.
void forget_members();
// Whether the statement under way is our own insert of a placeholder into that dimension.
bool is_inferring(TableId dimension);
// Registers the callbacks that empty the cache when a transaction ends or a subtransaction aborts.
void watch_transactions();

}  // namespace late_arrival::dimension
