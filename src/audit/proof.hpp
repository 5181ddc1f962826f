// Checking that a mart's audit is as it was written, and leads to the figures in its table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/history.hpp"

namespace late_arrival::audit {

struct Problem {
  // Nothing if it is about the table or the chain as a whole.
  std::optional<RunId> run;
  std::string text;
};

// Checks the chain, and that each baseline follows from the one before.  It stops at that run. With
// kLastRun it checks the table too.
std::vector<Problem> problems_of(const catalog::Mart& mart, RunId through,
                                 const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::audit
