#include "pg/session.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/xml.h"
}

namespace late_arrival::pg {
namespace {

Snapshot copy_for_this_command(Snapshot snapshot) {
  PushCopiedSnapshot(snapshot);
  UpdateActiveSnapshotCommandId();
  Snapshot copy = RegisterSnapshot(GetActiveSnapshot());
  PopActiveSnapshot();
  return copy;
}

}  // namespace

SettingScope::SettingScope() : level_{NewGUCNestLevel()} {}

SettingScope::~SettingScope() noexcept(false) { cleanup_(AtEOXact_GUC, false, level_); }

void SettingScope::set(const char* name, const char* value) {
  call(set_config_option, name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

// If there is no index, the planner adds a huge penalty to the sequential scan, and that cost would
// trigger JIT compilation.
void SettingScope::insist_on_indexes() {
  set("enable_seqscan", "off");
  set("jit", "off");
}

void SettingScope::pin_search_path() {
  static const std::string kPath = fmt::format("pg_catalog, {}, pg_temp", kInternalSchema);
  if (kPath != namespace_search_path) set("search_path", kPath.c_str());
}

// Nearly every statement of ours comes through here, so test each setting before the costly set().
void SettingScope::pin_syntax() {
  if (!standard_conforming_strings) set("standard_conforming_strings", "on");
  if (!Array_nulls) set("array_nulls", "on");
  if (quote_all_identifiers) set("quote_all_identifiers", "off");
  if (Transform_null_equals) set("transform_null_equals", "off");
  if (xmloption != XMLOPTION_CONTENT) set("xmloption", "content");
}

void SettingScope::pin_formats(const std::string& time_zone) {
  set("timezone", time_zone.c_str());
  set("datestyle", "ISO, MDY");
  set("intervalstyle", "postgres");
  set("extra_float_digits", "1");
  set("bytea_output", "hex");
}

AsRole::AsRole(Oid role) {
  SettingScope::pin_search_path();
  SettingScope::pin_syntax();
  GetUserIdAndSecContext(&previous_role_, &previous_flags_);
  SetUserIdAndSecContext(
      role, previous_flags_ | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
}

AsRole::AsRole(Oid role, const std::string& time_zone) : AsRole{role} {
  SettingScope::pin_formats(time_zone);
  SettingScope::set("row_security", "off");
}

AsRole::~AsRole() { SetUserIdAndSecContext(previous_role_, previous_flags_); }

HeldSnapshot::HeldSnapshot(Snapshot registered) : snapshot_{registered} {}

HeldSnapshot HeldSnapshot::of_transaction() {
  call(CommandCounterIncrement);
  // Copy it: above READ COMMITTED all statements share one snapshot, whose command id keeps
  // advancing.
  return HeldSnapshot{call([] { return copy_for_this_command(GetTransactionSnapshot()); })};
}

HeldSnapshot HeldSnapshot::with_own_writes() const {
  call(CommandCounterIncrement);
  return HeldSnapshot{call(copy_for_this_command, snapshot_)};
}

HeldSnapshot HeldSnapshot::of_statement() {
  return HeldSnapshot{call([] { return RegisterSnapshot(GetActiveSnapshot()); })};
}

HeldSnapshot HeldSnapshot::latest() {
  call(CommandCounterIncrement);
  return HeldSnapshot{call([] { return RegisterSnapshot(GetLatestSnapshot()); })};
}

HeldSnapshot::~HeldSnapshot() noexcept(false) { cleanup_(UnregisterSnapshot, snapshot_); }

bool unless_locked(int patience, const std::function<void()>& body) {
  const std::optional<Error> error = in_subtransaction([&] {
    const SettingScope waiting;
    // To the server, 0 means for ever.
    SettingScope::set("lock_timeout", std::to_string(std::max(patience, 1)).c_str());
    body();
  });
  if (error && !error->is_lock_conflict()) throw Error{error->data()};
  return !error;
}

std::string acting_role_name() {
  const char* name = call(GetUserNameFromId, GetOuterUserId(), true);
  return name != nullptr ? name : "";
}

std::string session_role_name() {
  const char* name = call(GetUserNameFromId, GetSessionUserId(), true);
  return name != nullptr ? name : "";
}

}  // namespace late_arrival::pg
