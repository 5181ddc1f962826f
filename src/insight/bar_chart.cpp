#include "insight/bar_chart.hpp"

#include <algorithm>
#include <cmath>

namespace late_arrival::insight {
namespace {

constexpr double kWidth = 480;
constexpr double kHeight = 170;
constexpr double kLeft = 44;
constexpr double kRight = kWidth - 4;
constexpr double kTop = 8;
constexpr double kBottom = kHeight - 22;
constexpr double kLineHeight = 13;
constexpr double kWidestBar = 36;
constexpr double kCharacterWidth = 6.5;

// A vertical axis that includes zero and ends on round numbers.
class Scale {
 public:
  explicit Scale(std::span<const Bar> bars) {
    double high = 0;
    double low = 0;
    for (const Bar& bar : bars) {
      const Bounds interval = bar.interval.value_or(Bounds{0, 0});
      high = std::max({high, bar.high, bar.expected.value_or(0), interval.high});
      low = std::min({low, bar.low, bar.expected.value_or(0), interval.low});
    }
    if (!std::isnormal(high / 4 - low / 4)) return;

    const double rough = high / 4 - low / 4;
    const double unit = std::pow(10, std::floor(std::log10(rough)));
    for (const double multiple : {1.0, 2.0, 2.5, 5.0, 10.0}) {
      step_ = unit * multiple;
      if (step_ >= rough) break;
    }
    lowest_ = static_cast<int>(std::floor(low / step_));
    highest_ = static_cast<int>(std::ceil(high / step_));
  }

  [[nodiscard]] double y_of(double value) const {
    return kBottom - (value / step_ - lowest_) / (highest_ - lowest_) * (kBottom - kTop);
  }

  [[nodiscard]] Html grid(std::string (*tick_label)(double)) const {
    Html lines;
    for (int tick = lowest_; tick <= highest_; ++tick) {
      const double y = y_of(tick * step_);
      lines.add(R"(<path class="{}" d="M{} {}H{}"/>)", tick == 0 ? "axis" : "grid", kLeft, y,
                kRight);
      lines.add(R"(<text x="{}" y="{}" text-anchor="end">{}</text>)", kLeft - 6, y + 4,
                tick_label(tick * step_));
    }
    return lines;
  }

  // How far its longest label reaches past the chart's left edge.
  [[nodiscard]] double overhang(std::string (*tick_label)(double)) const {
    std::size_t longest = 0;
    for (int tick = lowest_; tick <= highest_; ++tick)
      longest = std::max(longest, tick_label(tick * step_).size());
    return std::max(static_cast<double>(longest) * (kCharacterWidth + 1) - (kLeft - 6), 0.0);
  }

 private:
  double step_ = 1;
  int lowest_ = 0;
  int highest_ = 1;
};

// Labels as many bars as there is room for, at even steps.
Html labels_under(std::span<const Bar> bars, double slot) {
  std::size_t longest = 0;
  for (const Bar& bar : bars) longest = std::max(longest, bar.label.size());
  const double width = static_cast<double>(longest) * kCharacterWidth;
  const auto every =
      static_cast<std::size_t>(std::ceil((width + (longest > 5 ? 14 : 0) + 1) / slot));

  Html labels;
  for (std::size_t i = 0; i < bars.size(); i += every) {
    const double x = kLeft + (static_cast<double>(i) + 0.5) * slot;
    if (x + width / 2 > kWidth) break;
    labels.add(R"(<path class="axis" d="M{} {}v4"/>)", x, kBottom);
    labels.add(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", x, kHeight - 5,
               bars[i].label);
    if (bars[i].label_continued.empty()) continue;
    labels.add(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", x,
               kHeight - 5 + kLineHeight, bars[i].label_continued);
  }
  return labels;
}

}  // namespace

Html bar_chart(std::string_view description, std::span<const Bar> bars,
               std::string (*tick_label)(double)) {
  const Scale scale{bars};
  const double slot = (kRight - kLeft) / static_cast<double>(std::max<std::size_t>(bars.size(), 1));
  const double width = std::min(slot * 0.8, kWidestBar);
  const double zero = scale.y_of(0);
  // A bar is at least one unit high, so that a small value can be told from zero.
  const auto height_of = [&](double value) {
    return std::max(std::abs(scale.y_of(value) - zero), 1.0);
  };

  Html marks;
  double left = kLeft;
  for (const Bar& bar : bars) {
    const auto add_part = [&](std::string_view style, double top, double height) {
      marks.add(R"(<rect class="{}" x="{}" y="{}" width="{}" height="{}"/>)", style,
                left + (slot - width) / 2, top, width, height);
    };
    marks.add(R"(<g><title>{}</title><rect class="slot" x="{}" y="{}" width="{}" height="{}"/>)",
              bar.tooltip, left, kTop, slot, kBottom - kTop);
    if (bar.high > 0) add_part(bar.style, zero - height_of(bar.high), height_of(bar.high));
    if (bar.low < 0) add_part("down", zero, height_of(bar.low));
    if (bar.expected) {
      // The pale part starts at the figure that has arrived so far.  If the figure is expected to
      // fall, it therefore covers the top of the bar.
      const double from = scale.y_of(bar.high + bar.low);
      const double to = scale.y_of(*bar.expected);
      add_part("expected", std::min(from, to), std::abs(to - from));
    }
    if (bar.interval) {
      const double arm = std::min(width / 4, 4.0);
      const double top = scale.y_of(bar.interval->high);
      const double bottom = scale.y_of(bar.interval->low);
      marks.add(R"(<path class="interval" d="M{} {}h{}M{} {}V{}M{} {}h{}"/>)",
                left + slot / 2 - arm, top, 2 * arm, left + slot / 2, top, bottom,
                left + slot / 2 - arm, bottom, 2 * arm);
    }
    marks.add("</g>\n");
    left += slot;
  }
  const bool has_two_lines =
      std::ranges::any_of(bars, [](const Bar& bar) { return !bar.label_continued.empty(); });
  const double overhang = scale.overhang(tick_label);
  return Html{R"(<svg viewBox="{} 0 {} {}" role="img" aria-label="{}">{}{}{}</svg>)",
              -overhang,
              kWidth + overhang,
              kHeight + (has_two_lines ? kLineHeight : 0),
              description,
              scale.grid(tick_label),
              marks,
              labels_under(bars, slot)};
}

}  // namespace late_arrival::insight
