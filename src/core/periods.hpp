// A time axis: the periods into which a chart groups its days.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/calendar.hpp"

namespace late_arrival::inline core {

class Periods {
 public:
  // The finest periods of which a chart has room for all.  The days are finite and in order.
  explicit Periods(std::span<const Day> days);

  [[nodiscard]] Bucket bucket() const { return bucket_; }
  [[nodiscard]] const std::vector<Day>& starts() const { return starts_; }
  // Whether the days lie so far apart that the periods without any are left out.
  [[nodiscard]] bool skips_empty() const { return skips_empty_; }
  // The position of the period of one of the days.
  [[nodiscard]] std::size_t index_of(Day day) const;

 private:
  Bucket bucket_ = Bucket::day;
  std::vector<Day> starts_;
  bool skips_empty_ = false;
};

}  // namespace late_arrival::inline core
