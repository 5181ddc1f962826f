// The argument of a trigger function.
#pragma once

#include "pg/function.hpp"

extern "C" {
#include "commands/trigger.h"
}

namespace late_arrival::pg {

inline const TriggerData& trigger_data(const Call& call) {
  if (!CALLED_AS_TRIGGER(call.info())) {
    throw Error{ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED, "function must be called as a trigger"};
  }
  return *reinterpret_cast<TriggerData*>(call.info()->context);
}

// `firing` is the timing and the level that the function was written for.
inline const TriggerData& trigger_data(const Call& call, TriggerEvent firing) {
  const TriggerData& trigger = trigger_data(call);
  if ((trigger.tg_event & (TRIGGER_EVENT_TIMINGMASK | TRIGGER_EVENT_ROW)) != firing) {
    throw Error{ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
                fmt::format("trigger \"{}\" fires at the wrong time for its function",
                            trigger.tg_trigger->tgname)};
  }
  return trigger;
}

}  // namespace late_arrival::pg
