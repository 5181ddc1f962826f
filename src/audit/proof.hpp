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

// Checks the chain up to the run `through`, and that each baseline follows from the one before.
// With kLastRun it also checks that the audit leads to the rows in the table.
std::vector<Problem> problems_of(const catalog::Mart& mart, RunId through,
                                 const pg::HeldSnapshot& snapshot);

}  // namespace late_arrival::audit
