// A bar chart in SVG.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/html.hpp"

namespace late_arrival::insight {

struct Bar {
  std::string label;
  std::string tooltip;
  // How far the bar reaches above zero, and below it.  Both are finite.
  double high = 0;
  double low = 0;
  // The style sheet's class for the part above zero.
  std::string_view style = "plain";
  std::string label_continued = {};
};

Html bar_chart(std::string_view description, std::span<const Bar> bars,
               std::string (*tick_label)(double));

}  // namespace late_arrival::insight
