// The one way in which a mart's table is written.
#pragma once

#include "mart/comparison.hpp"

namespace late_arrival::mart {

class Merge {
 public:
  explicit Merge(const Plan& plan);

  void add(const Change& change) const;
  void execute(pg::Instant refreshed_at);

 private:
  [[nodiscard]] std::string statement() const;

  const Plan& plan_;
  pg::NamedRows rows_;
};

}  // namespace late_arrival::mart
