// How the dates of a source become the dates of a mart.
//
// A map is a chain of steps, each of which relates a day to the days that it may become.  Two
// things follow from one relation, so they cannot disagree: which mart dates a change may affect
// (the image), and which source dates a mart date may depend on (the preimage).  Either may hold
// more than is needed, never less.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "core/calendar.hpp"
#include "core/date_set.hpp"

namespace late_arrival::inline core {

namespace step {

// Adds some number of days from `least` to `most`.
struct AddDays {
  std::int64_t least;
  std::int64_t most;

  bool operator==(const AddDays&) const = default;
};

struct AddMonths {
  std::int64_t months;

  bool operator==(const AddMonths&) const = default;
};

struct Truncate {
  Bucket bucket;

  bool operator==(const Truncate&) const = default;
};

// A window function, or a join on a range of dates: a row bears on rows up to so many days away.
// Without a bound it also bears on undated rows, and they on it, because they sort at an end.
struct Spread {
  std::optional<std::int64_t> earlier;
  std::optional<std::int64_t> later;

  bool operator==(const Spread&) const = default;
};

// A window partitioned by a bucket: a row bears on the rest of its bucket.
struct SpreadInBucket {
  Bucket bucket;
  bool earlier;
  bool later;

  bool operator==(const SpreadInBucket&) const = default;
};

// Reads an integer as a date, which may give a day to a key that counts as undated.
struct ParseKey {
  bool operator==(const ParseKey&) const = default;
};

// A calendar table: each pair is one of its days, and the date that it gives that day.
struct LookUp {
  using Pair = std::pair<BusinessDate, BusinessDate>;
  static LookUp of(std::vector<Pair> pairs);

  // Both are sorted, and the second has each pair the other way round.
  std::shared_ptr<const std::vector<Pair>> forth;
  std::shared_ptr<const std::vector<Pair>> back;

  bool operator==(const LookUp&) const = default;
};

// The two steps below are for finality alone.

// Each date stands for a period that begins on it, as create_mart() was told.
struct Lasts {
  Period period;

  bool operator==(const Lasts&) const = default;
};

// An expression that is evaluated instead of understood, such as make_date(year, month, 1).  It is
// tried on days up to a year beyond the last that mattered, which is good evidence but no proof.
struct Formula {
  struct Dates {
    BusinessDate at_midnight;
    BusinessDate at_noon;
  };
  std::function<Dates(Day)> evaluate;
  bool is_by_noon = false;

  // Functions cannot be compared.
  bool operator==(const Formula& /*other*/) const { return false; }
};

}  // namespace step

using Step =
    std::variant<step::AddDays, step::AddMonths, step::Truncate, step::Spread, step::SpreadInBucket,
                 step::ParseKey, step::LookUp, step::Lasts, step::Formula>;

// Whether a source day feeds a mart date that only its first hours belong to.  That happens when a
// query moves to another time zone, or ends its day at 04:00.
enum class Overlap : std::uint8_t { counts, is_ignored };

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
  // The days that it adds, if that is all that it does.
  [[nodiscard]] std::optional<step::AddDays> as_shift() const;

  // The last source day that can feed a mart date, and never one before the date.  A window that
  // looks ahead without a bound is left aside, since it has no last day.
  [[nodiscard]] Day last_day_feeding(Day mart_date, Overlap overlap) const;
  [[nodiscard]] bool looks_ahead_without_bound() const;
  // Whether it allows for more days than a row can really become.
  [[nodiscard]] bool has_doubt() const;
  // The map as its author meant it: without windows, or the widening that doubt called for.
  [[nodiscard]] DateMap nominal() const;
  [[nodiscard]] Bucket coarsest_bucket() const;
  // The bucket, if truncating to it is all that the map does.
  [[nodiscard]] std::optional<Bucket> as_bucket() const;
  [[nodiscard]] bool spreads() const;
  [[nodiscard]] bool parses_keys() const;

  // Whether they are known to have the same steps.
  bool operator==(const DateMap&) const = default;

 private:
  boost::container::small_vector<Step, 4> steps_;
};

}  // namespace late_arrival::inline core
