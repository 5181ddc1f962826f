// What a write to each of a mart's tables costs a run, worked out from the layers that runs use.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mart/plan.hpp"

namespace late_arrival::delta {

// From cheapest to dearest: a run reads only the changed rows, recomputes the keys or groups that
// they belong to, recomputes their dates, or recomputes the whole mart.
enum class Cost : std::uint8_t { rows, keys, dates, whole };

constexpr std::string_view name_of(Cost cost) {
  constexpr std::array<std::string_view, 4> kNames{"rows", "keys", "dates", "whole"};
  return kNames.at(static_cast<std::size_t>(cost));
}

struct TableCost {
  Oid table;
  bool has_business_date;
  Cost cost;
  // A sentence for the user that says what a run does, and why.
  std::string reason;
  // A statement that creates an index without which the write costs more.
  std::optional<std::string> suggested_index;
};

// In the order in which the query first reads the tables.
std::vector<TableCost> costs_of(const mart::MartPlan& plan);

// For the view "marts": dates, window or whole.
std::string_view strategy_of(const mart::MartPlan& plan, const std::vector<TableCost>& costs);

}  // namespace late_arrival::delta
