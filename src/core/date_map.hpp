// How the dates of a source become the dates of a mart.
//
// A map is a chain of steps, each of which relates a day to the days that it may become.  Two
// things follow from one relation, so they cannot disagree: which mart dates a change may affect
// (the image), and which source dates a mart date may depend on (the preimage).  Either may hold
// more than is needed, never less.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <variant>

#include "core/calendar.hpp"
#include "core/date_set.hpp"

namespace late_arrival::inline core {

namespace step {

// Adds some number of days from `least` to `most`.
struct AddDays {
  std::int64_t least;
  std::int64_t most;
};

struct AddMonths {
  std::int64_t months;
};

struct Truncate {
  Bucket bucket;
};

// A window function: a row bears on rows up to so many days away.  Without a bound it also bears
// on undated rows, and they on it, because they sort at an end.
struct Spread {
  std::optional<std::int64_t> earlier;
  std::optional<std::int64_t> later;
};

// A window partitioned by a bucket: a row bears on the rest of its bucket.
struct SpreadInBucket {
  Bucket bucket;
  bool earlier;
  bool later;
};

// Reads an integer as a date, which may give a day to a key that counts as undated.
struct ParseKey {};

}  // namespace step

using Step = std::variant<step::AddDays, step::AddMonths, step::Truncate, step::Spread,
                          step::SpreadInBucket, step::ParseKey>;

class DateMap {
 public:
  DateMap() = default;
  DateMap(std::initializer_list<Step> steps) : steps_{steps} {}

  // This map, followed by `next`.
  [[nodiscard]] DateMap then(const DateMap& next) const;

  [[nodiscard]] DateSet image(DateSet source_dates) const;
  [[nodiscard]] DateSet preimage(DateSet mart_dates) const;

  // The map from mart dates back to source dates, if this one only shifts them.
  [[nodiscard]] std::optional<DateMap> shifted_back() const;

  // The source days that a mart date stands for, leaving aside what windows bring in.
  [[nodiscard]] DayRange period_of(Day mart_date) const;
  // The map as its author meant it: without windows, or the widening that doubt called for.
  [[nodiscard]] DateMap nominal() const;
  [[nodiscard]] Bucket coarsest_bucket() const;
  // The bucket, if truncating to it is all that the map does.
  [[nodiscard]] std::optional<Bucket> as_bucket() const;
  [[nodiscard]] bool spreads() const;
  [[nodiscard]] bool parses_keys() const;

 private:
  boost::container::small_vector<Step, 4> steps_;
};

}  // namespace late_arrival::inline core
