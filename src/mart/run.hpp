// A run: one snapshot and one transaction, in which a mart's pending dates are recomputed, the
// difference is audited and merged, and the marks are acknowledged.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/audit.hpp"
#include "catalog/marts.hpp"

namespace late_arrival::mart {

struct RunRequest {
  std::optional<std::string> reason;
  // By default, the role that the connection acts as.
  std::optional<std::string> run_by = {};
  bool is_first_fill = false;
};

struct RunSummary {
  // Nothing if nothing was pending.
  std::optional<RunId> id;
  audit::Run run;
  std::int32_t held = 0;
};

// Needs the mart's lock.
RunSummary reconcile(const Mart& mart, const RunRequest& request);

// Those of the marts, and of the marts under them, that the current role owns.  They come locked,
// each after the ones that it reads.
std::vector<Mart> lock_runnable(const std::vector<TableId>& marts);

}  // namespace late_arrival::mart
