// What a report shows.  All text is UTF-8.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/calendar.hpp"
#include "core/lags.hpp"

namespace late_arrival::insight {

struct DailyWrites {
  Day day;
  std::int64_t all;
  std::int64_t late;
};

struct SourceFigures {
  std::string name;
  std::int32_t late_after;
  // In order of arrival.
  std::vector<DailyWrites> writes;
  Lags lags;
};

struct DailyImpact {
  Day day;
  double increase;
  // Zero or below.
  double decrease;
};

struct MeasureImpact {
  std::string measure;
  // In order of date.
  std::vector<DailyImpact> days;
  double undated_net = 0;
};

struct DateStatus {
  BusinessDate date;
  std::string status;
  bool is_pending;
  bool is_held;
  std::int64_t restatements;
};

// The first rows of a listing, each as the text of its cells.
struct Listing {
  std::vector<std::vector<std::string>> rows;
  std::int64_t total = 0;
};

struct Figures {
  std::string mart;
  std::string state;
  std::string last_error;
  std::optional<std::string> last_run_at;
  std::string made_at;
  std::string time_zone;

  std::vector<SourceFigures> sources;
  std::vector<MeasureImpact> impacts;
  // In order of date.
  std::vector<DateStatus> dates;
  // Business date, grain, published, actual, impact.
  Listing held;
  // Business date, time, role, reason, impact.
  Listing restatements;
};

}  // namespace late_arrival::insight
