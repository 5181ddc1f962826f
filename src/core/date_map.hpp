// How the dates of a source become the dates of a mart.
//
// A map is a chain of steps, one for each thing that the query does to the date.  For
// date_trunc('month', sold_on + 1) the steps are AddDays{1, 1} and Truncate{month}.  The map
// answers two questions:
//
//   image      which mart dates may a change affect?      31 March gives 1 April
//   preimage   which source dates may a mart date need?   1 April gives 31 March to 29 April
//
// Either answer may include more dates than necessary, but never fewer.  Both are derived from the
// same steps, so they cannot disagree.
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

// Adds some number of days from `least` to `most`.  The two differ when the exact shift is unknown:
// a change of time zone may move a row to the next day or not.  We call that "doubt".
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

// A window function, or a join on a range of dates: a row affects the results of up to `earlier`
// days before its own and `later` days after it.  A trailing 7-day average is {0, 6}.
//
// An empty bound means no limit, as for a running total.  Then dated and undated rows affect each
// other too, because undated rows sort first or last.
struct Spread {
  std::optional<std::int64_t> earlier;
  std::optional<std::int64_t> later;

  bool operator==(const Spread&) const = default;
};

// A window partitioned by a bucket, such as a month-to-date total: a row affects the earlier days
// of its bucket, the later days, or both.
struct SpreadInBucket {
  Bucket bucket;
  bool earlier;
  bool later;

  bool operator==(const SpreadInBucket&) const = default;
};

// The query reads an integer as a date.  It may accept one that capture classes as undated:
// to_date() reads 20240300 as 1 March.  So an undated row may affect any date.
struct ParseKey {
  bool operator==(const ParseKey&) const = default;
};

// A join to a calendar table.  Each pair is a day in the table and the mart date that the table
// assigns to it, such as the first day of its fiscal month.
struct LookUp {
  using Pair = std::pair<BusinessDate, BusinessDate>;
  static LookUp of(std::vector<Pair> pairs);

  // Both are sorted.  `back` has the same pairs as `forth`, with their halves swapped.
  std::shared_ptr<const std::vector<Pair>> forth;
  std::shared_ptr<const std::vector<Pair>> back;

  bool operator==(const LookUp&) const = default;
};

// The two steps below only decide when a date is final.  They never decide which rows a run reads.

// Each date stands for a period that begins on it: the "period" argument of create_mart().
struct Lasts {
  Period period;

  bool operator==(const Lasts&) const = default;
};

// An expression that we cannot analyse, such as make_date(year, month, 1), and so evaluate for each
// day instead.  The preimage tries days until 400 in a row have not mattered.  That is good
// evidence, but no proof.
struct Formula {
  struct Dates {
    BusinessDate at_midnight;
    BusinessDate at_noon;
  };
  std::function<Dates(Day)> evaluate;
  // Whether to go by the result at noon alone: see Overlap::is_ignored.
  bool is_by_noon = false;

  // Functions cannot be compared.
  bool operator==(const Formula& /*other*/) const { return false; }
};

}  // namespace step

using Step =
    std::variant<step::AddDays, step::AddMonths, step::Truncate, step::Spread, step::SpreadInBucket,
                 step::ParseKey, step::LookUp, step::Lasts, step::Formula>;

// Say a mart's day ends at 04:00, so that its 12 March includes the first four hours of the
// source's 13 March.  This says whether 13 March then counts as feeding 12 March.  A change of time
// zone causes such overlaps too.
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
  // The number of days that the map adds, if it does nothing else.
  [[nodiscard]] std::optional<step::AddDays> as_shift() const;

  // The last source day that can feed a mart date: 31 March for a monthly mart's 1 March.  It is
  // never before the mart date.  A window that looks ahead without a bound has no last day, and is
  // ignored.
  [[nodiscard]] Day last_day_feeding(Day mart_date, Overlap overlap) const;
  [[nodiscard]] bool looks_ahead_without_bound() const;
  // Whether some step shifts dates by an uncertain number of days: see AddDays.
  [[nodiscard]] bool has_doubt() const;
  // The map that says which mart date a day belongs to, rather than all that it may affect.  It
  // leaves out windows, uncertain shifts and declared periods.
  [[nodiscard]] DateMap nominal() const;
  [[nodiscard]] Bucket coarsest_bucket() const;
  // The bucket, if truncating to it is all that the map does.
  [[nodiscard]] std::optional<Bucket> as_bucket() const;
  [[nodiscard]] bool spreads() const;
  [[nodiscard]] bool parses_keys() const;

  // Whether the maps are known to have the same steps.  A map with a Formula equals no other.
  bool operator==(const DateMap&) const = default;

 private:
  boost::container::small_vector<Step, 4> steps_;
};

}  // namespace late_arrival::inline core
