#include <algorithm>
#include <csignal>
#include <string_view>

#include "pg/nodes.hpp"
#include "pg/table.hpp"
#include "shmem/worker_slots.hpp"
#include "worker/worker.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "tcop/utility.h"
#include "utils/acl.h"
}

// The ProcessUtility hook: see watch_utility_commands() in worker.hpp.  No object with a destructor
// is alive while the command runs, so the server's errors can pass straight through the hook.

namespace late_arrival::worker {
namespace {

// How long no process of ours connects to the database.  The end of the command normally lifts that
// sooner.  It is long enough for the command to take its own lock on the database.
constexpr TimestampTz kKeepClearFor = 10 * USECS_PER_SEC;

ProcessUtility_hook_type next_hook = nullptr;

DefElem* option_named(const List* options, std::string_view name) {
  for (int i = 0; i < list_length(options); ++i) {
    auto* option = list_nth_node(DefElem, options, i);
    if (name == option->defname && option->arg != nullptr) return option;
  }
  return nullptr;
}

const char* database_wanted_clear_by(const Node* statement) {
  if (const auto* drop = NODE_AS(DropdbStmt, statement)) return drop->dbname;
  if (const auto* rename = NODE_AS(RenameStmt, statement)) {
    return rename->renameType == OBJECT_DATABASE ? rename->subname : nullptr;
  }
  if (const auto* alter = NODE_AS(AlterDatabaseStmt, statement)) {
    return option_named(alter->options, "tablespace") != nullptr ? alter->dbname : nullptr;
  }
  const auto* create = NODE_AS(CreatedbStmt, statement);
  DefElem* model = create != nullptr ? option_named(create->options, "template") : nullptr;
  return model != nullptr ? defGetString(model) : nullptr;
}

// Returns InvalidOid unless the current role owns the database.  This runs before the server checks
// permissions, and a role whose command will be refused must not be able to end our processes.
Oid owned_database(const char* name) {
  const Oid database = name != nullptr ? get_database_oid(name, true) : InvalidOid;
  if (!OidIsValid(database)) return InvalidOid;
#if PG_VERSION_NUM >= 160000
  return object_ownercheck(DatabaseRelationId, database, GetUserId()) ? database : InvalidOid;
#else
  return pg_database_ownercheck(database, GetUserId()) ? database : InvalidOid;
#endif
}

// Ends the database's scheduler and workers, and keeps new ones out until then.  DT_NOBEGIN lifts
// that.
void keep_clear(Oid database, TimestampTz until) {
  const shmem::LockedSlots slots;
  shmem::DatabaseSlot* slot = slots->find_or_add(database);
  if (slot == nullptr) return;
  slot->kept_clear_until = slot->not_before = until;
  if (until == DT_NOBEGIN) return;
  slot->cleared_at = GetCurrentTimestamp();
  if (slot->scheduler_pid != 0) kill(slot->scheduler_pid, SIGTERM);
  for (const shmem::Seat& seat : slots->seats) {
    if (seat.database == database) kill(seat.pid, SIGTERM);
  }
}

// Whether the command names the table or its schema, and the current role may drop the table.
bool drops(const DropStmt& command, Oid table) {
  const Oid schema = pg::call(get_rel_namespace, table);
  if (!OidIsValid(schema) || !pg::owns(GetUserId(), table)) return false;
  return std::ranges::any_of(pg::items_of<Node>(command.objects), [&](Node* name) {
    return pg::call([&] {
      if (command.removeType == OBJECT_SCHEMA)
        return command.behavior == DROP_CASCADE && get_namespace_oid(strVal(name), true) == schema;
      return command.removeType == OBJECT_TABLE &&
             RangeVarGetRelid(makeRangeVarFromNameList(castNode(List, name)), NoLock, true) ==
                 table;
    });
  });
}

// DROP TABLE would wait for the end of a run, however slow.
void stop_runs_in_way_of(const DropStmt& command) {
  for (const shmem::Seat& seat : shmem::own_seats()) {
    if (seat.state == shmem::Seat::State::busy && drops(command, seat.mart_table))
      shmem::stop_jobs(Job::Kind::run, seat.job.table);
  }
}

bool has_slot(Oid database) {
  const shmem::LockedSlots slots;
  return slots->databases.contains(database);
}

void announce_databases_changed() {
  const shmem::LockedSlots slots;
  slots->databases_changed = true;
  if (slots->launcher_latch != nullptr) SetLatch(slots->launcher_latch);
}

// Set by a command on a database, for at_transaction() to act on when it commits or aborts.
bool database_command_ran = false;
Oid kept_clear = InvalidOid;

void at_transaction(XactEvent event, void* /*argument*/) {
  if (!database_command_ran || (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT)) return;
  database_command_ran = false;
  if (OidIsValid(kept_clear)) keep_clear(kept_clear, DT_NOBEGIN);
  announce_databases_changed();
}

void process_utility(PlannedStmt* plan, const char* text, bool read_only_tree,
                     ProcessUtilityContext context, ParamListInfo parameters,
                     QueryEnvironment* environment, DestReceiver* destination,
                     QueryCompletion* completion) {
  const Node* statement = plan->utilityStmt;
  const char* wanted_clear = database_wanted_clear_by(statement);
  if (wanted_clear != nullptr || IsA(statement, CreatedbStmt) ||
      IsA(statement, AlterDatabaseStmt)) {
    kept_clear = owned_database(wanted_clear);
    database_command_ran = true;
    if (OidIsValid(kept_clear)) keep_clear(kept_clear, GetCurrentTimestamp() + kKeepClearFor);
  }
  if (const auto* drop = NODE_AS(DropStmt, statement))
    pg::enter([&] { stop_runs_in_way_of(*drop); });
  const auto* transaction = NODE_AS(TransactionStmt, statement);
  const bool commits_prepared =
      transaction != nullptr && transaction->kind == TRANS_STMT_COMMIT_PREPARED;

  (next_hook != nullptr ? next_hook : standard_ProcessUtility)(
      plan, text, read_only_tree, context, parameters, environment, destination, completion);

  if (commits_prepared && has_slot(MyDatabaseId)) shmem::post({.overflow = true});
}

}  // namespace

void watch_utility_commands() {
  next_hook = ProcessUtility_hook;
  ProcessUtility_hook = process_utility;
  RegisterXactCallback(at_transaction, nullptr);
}

}  // namespace late_arrival::worker
