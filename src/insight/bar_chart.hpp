// A bar chart in SVG.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/html.hpp"
#include "core/nowcast.hpp"

namespace late_arrival::insight {

struct Bar {
  std::string label;
  std::string tooltip;
  // How far the bar reaches above zero, and below it.  Both are finite.
  double high = 0;
  double low = 0;
  // The style sheet's class for the part above zero.
  std::string_view style = "plain";
  // A second line for the label.
  std::string label_continued = {};
  // For a forecast: `expected` is drawn as a pale bar up to that height, and `interval` as a
  // vertical line between its two ends.
  std::optional<double> expected = {};
  std::optional<Bounds> interval = {};
};

Html bar_chart(std::string_view description, std::span<const Bar> bars,
               std::string (*tick_label)(double));

}  // namespace late_arrival::insight
