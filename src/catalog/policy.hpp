// What makes a mart's dates final, and which of a source's dates are retired.
#pragma once

#include <cstdint>
#include <optional>

#include "core/finality.hpp"
#include "core/ids.hpp"

namespace late_arrival::catalog {

enum class PastHorizon : std::uint8_t { hold, restate };
enum class Publish : std::uint8_t { always, when_complete };

// As create_mart() states it.
struct PolicyOptions {
  std::optional<std::int32_t> horizon;
  PastHorizon past_horizon = PastHorizon::hold;
  std::optional<Day> closed_through;
  Publish publish = Publish::always;
  std::int32_t expected_scopes = 1;
  std::optional<Period> period = {};

  bool operator==(const PolicyOptions&) const = default;
};

struct Policy {
  PolicyOptions options;
  Finality finality;
};

namespace policies {

// Whether the table has ever been a mart.
bool exists(TableId mart);
Policy of_mart(TableId mart);
// Needs the mart's lock.
void save(TableId mart, const Policy& policy);

// The first day that is not retired.
Day retired_before(TableId source);
void retire(TableId source, Day before);

}  // namespace policies
}  // namespace late_arrival::catalog
