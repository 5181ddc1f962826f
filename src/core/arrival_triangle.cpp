#include "core/arrival_triangle.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/outliers.hpp"

namespace late_arrival::inline core {
namespace {

// Sums of larger amounts could overflow.
constexpr double kLargestAmount = 1e290;

// Turns what came at each age into what there was by each age.
void accumulate_rows(std::vector<double>& cells, int ages) {
  for (auto row = cells.begin(); row != cells.end(); row += ages) {
    Balance so_far;
    double value = 0;
    for (double& cell : std::span{row, row + ages}) {
      so_far.add(cell);
      if (cell != 0) value = so_far.value();
      cell = value;
    }
  }
}

}  // namespace

DateGrid ArrivalTriangle::grid_of(std::span<const Arrival> arrivals, Day as_of) {
  std::unordered_set<Day> distinct;
  for (const Arrival& arrival : arrivals) {
    if (arrival.is_known_by(as_of)) distinct.insert(arrival.date);
  }
  std::vector<Day> dates{distinct.begin(), distinct.end()};
  std::ranges::sort(dates);
  return DateGrid::fitted_to(dates);
}

ArrivalTriangle::ArrivalTriangle(std::span<const Arrival> arrivals, const DateGrid& grid, Day as_of)
    : grid_{grid} {
  const std::int64_t last = grid.period_of(as_of);
  const bool ends_period = grid.period_of(as_of + 1) > last;
  const std::int64_t days_in = as_of - grid.date_of(last);
  // The first moment at which an arrival of that day can be seen.
  const auto moment_of = [&](Day day) {
    const std::int64_t period = grid.period_of(day);
    return ends_period || day - grid.date_of(period) <= days_in ? period : period + 1;
  };

  struct Placed {
    std::int64_t period;
    std::int64_t age;
    double amount;
    Day date;
  };
  std::vector<Placed> placed;
  first_ = last + 1;
  for (const Arrival& arrival : arrivals) {
    if (!arrival.is_known_by(as_of)) continue;
    const std::int64_t period = grid.period_of(arrival.date);
    if (period <= last - kMostPeriods) continue;
    const std::int64_t age = std::max<std::int64_t>(moment_of(arrival.arrived) - period, 0);
    placed.push_back({period, age, arrival.amount, arrival.date});
    first_ = std::min(first_, period);
    if (age <= kOldestAge) ages_ = std::max(ages_, static_cast<int>(age) + 1);
  }

  totals_.resize(last + 1 - first_);
  dates_.resize(totals_.size(), kOpenEnd);
  spoilt_from_.resize(totals_.size(), kMostPeriods);
  has_arrivals_.resize(totals_.size());
  cells_.resize(totals_.size() * ages_);
  for (const auto& [period, age, amount, date] : placed) {
    dates_[period - first_] = std::min(dates_[period - first_], date);
    totals_[period - first_].add(amount);
    has_arrivals_[period - first_ + age] = true;
    if (std::isnan(amount) || std::abs(amount) > kLargestAmount) {
      spoilt_from_[period - first_] = std::min(spoilt_from_[period - first_], age);
    } else if (age < ages_) {
      cells_[(period - first_) * ages_ + age] += amount;
    }
  }
  tamed_ = cells_;
  tame_outliers(tamed_, ages_);
  accumulate_rows(cells_, ages_);
  accumulate_rows(tamed_, ages_);
}

Day ArrivalTriangle::date_of(int period) const {
  return dates_[period] != kOpenEnd ? dates_[period] : grid_.date_of(first_ + period);
}

double ArrivalTriangle::movement(int moment) const {
  double sum = 0;
  for (int age = 0; age <= std::min(moment, oldest_age()); ++age)
    sum += std::abs(step(moment - age, age));
  return sum;
}

}  // namespace late_arrival::inline core
