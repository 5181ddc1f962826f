// Running as another role, with settings that do not depend on the connection.
#pragma once

#include <string>

#include "pg/error.hpp"

namespace late_arrival::pg {

inline constexpr const char* kInternalSchema = "late_arrival_internal";

// Settings that last until the scope ends.
class SettingScope {
 public:
  SettingScope();
  ~SettingScope() noexcept(false);

  static void set(const char* name, const char* value);
  // Makes the planner use an index even if the table is small at the time of planning.
  static void insist_on_indexes();
  // Sets search_path to schemas that only superusers can write to, with pg_temp last.
  static void pin_search_path();
  // Resets the other settings that decide how SQL text is parsed and printed.
  static void pin_syntax();
  // Fixes the settings that decide how a value is read from text or written as text.
  static void pin_formats(const std::string& time_zone);

 private:
  int level_;
  Cleanup cleanup_;
};

// Acts as a role, restricted as in REFRESH MATERIALIZED VIEW, with search_path and syntax pinned.
class AsRole {
 public:
  explicit AsRole(Oid role);
  // For a user's SQL: also pins the formats, and makes row security an error instead of a filter.
  AsRole(Oid role, const std::string& time_zone);
  ~AsRole();

 private:
  Oid previous_role_ = InvalidOid;
  int previous_flags_ = 0;
  SettingScope settings_;
};

// A snapshot that stays valid until the scope ends.
class HeldSnapshot {
 public:
  // What the transaction's next statement would see.
  static HeldSnapshot of_transaction();
  // The snapshot of the statement that called us.
  static HeldSnapshot of_statement();
  // Everything committed so far, whatever the isolation level.
  static HeldSnapshot latest();
  // This one, with what the transaction has written since it was taken.
  [[nodiscard]] HeldSnapshot with_own_writes() const;
  ~HeldSnapshot() noexcept(false);

  [[nodiscard]] Snapshot get() const { return snapshot_; }

 private:
  explicit HeldSnapshot(Snapshot registered);

  Snapshot snapshot_;
  Cleanup cleanup_;
};

// Runs `body` in a subtransaction, waiting for no lock longer than that many milliseconds.  If that
// is not enough, its work is rolled back and the result is false.
bool unless_locked(int patience, const std::function<void()>& body);

// The role that the connection acts as, outside any SECURITY DEFINER function.
std::string acting_role_name();
// The role that the connection had before any SET ROLE.
std::string session_role_name();

}  // namespace late_arrival::pg
