// Tells other connections how far a run has got.
#pragma once

#include <cstdint>

#include "core/ids.hpp"

namespace late_arrival::mart {

class Progress {
 public:
  enum class Phase : std::uint8_t { computing, reading, comparing, writing };

  explicit Progress(TableId mart);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void begin(Phase phase);
  void count_row();

 private:
  std::int64_t rows_ = 0;
};

}  // namespace late_arrival::mart
