// The report's charts, each with its caption.
#pragma once

#include "core/html.hpp"
#include "insight/figures.hpp"

namespace late_arrival::insight {

// Both need a source that has had a write.
Html late_rate_chart(const SourceFigures& source);
Html lag_chart(const SourceFigures& source);

// It needs at least one forecast.
Html outlook_chart(const Outlook& outlook);

Html impact_chart(const std::string& measure, const MeasureImpact& impact, const Outline& outline);

}  // namespace late_arrival::insight
