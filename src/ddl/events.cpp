#include "ddl/events.hpp"

#include "catalog/installation.hpp"
#include "catalog/store.hpp"
#include "pg/table.hpp"

extern "C" {
#include "commands/event_trigger.h"
#include "commands/extension.h"
}

namespace late_arrival::ddl {
namespace {

// Keeps DDL cheap in a database that has nothing set up.
bool knows_any_table() {
  const Oid known = catalog::store::relation("known_table");
  return OidIsValid(known) && !pg::is_empty(pg::OpenTable{known, AccessShareLock});
}

}  // namespace

SQL_FUNCTION(follow_ddl) {
  if (!CALLED_AS_EVENT_TRIGGER(call.info())) {
    throw pg::Error{ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED,
                    "function must be called as an event trigger"};
  }
  if (catalog::store::in_own_ddl() || IsBinaryUpgrade ||
      catalog::installation::is_running_script() || !knows_any_table())
    return pg::kVoid;

  const auto& trigger = *reinterpret_cast<EventTriggerData*>(call.info()->context);
  const std::string_view event = trigger.event;
  if (event == "ddl_command_start") {
    before_command(trigger.parsetree);
  } else if (event == "sql_drop") {
    after_drop(trigger.parsetree, GetCommandTagName(trigger.tag));
  } else if (event == "table_rewrite") {
    before_rewrite();
  } else {
    after_rename(trigger.parsetree);
    after_command(trigger.parsetree);
  }
  return pg::kVoid;
}

}  // namespace late_arrival::ddl
