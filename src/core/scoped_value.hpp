#pragma once

#include <utility>

namespace late_arrival::inline core {

// Gives a variable another value until the scope ends.
template <typename T>
class ScopedValue {
 public:
  ScopedValue(T& variable, T value)
      : variable_{variable}, previous_{std::exchange(variable, std::move(value))} {}
  ~ScopedValue() { variable_ = std::move(previous_); }
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;

 private:
  T& variable_;
  T previous_;
};

}  // namespace late_arrival::inline core
