// The data that a report shows.  report.cpp fills a Figures from the views, and page.cpp draws it.
// All text is UTF-8.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/lags.hpp"
#include "core/nowcast.hpp"
#include "insight/outline.hpp"

namespace late_arrival::insight {

// The rows of a view that the page lists, and how many the view has in all.
template <typename Row>
struct Listing {
  std::vector<Row> rows;
  std::int64_t total = 0;
};

// Who did something, when and why.
struct Signature {
  std::int64_t run;
  std::string at;
  std::string role;
  // The login role.  Empty if it is unknown, or the same as `role`.
  std::string login;
  std::string reason;
};

struct Close {
  Signature signature;
  Day through;
  std::string digest;
  // The earliest of its days that a later decision reopened.
  std::optional<Day> reopened_from;
};

// A control total as it was given to expect().  `totals` is empty if there was no such total.
struct StatedTotal {
  Fields totals;
  Fields tolerance;
};

// A row of the view "runs" for a decision, or for another event such as a rename.
struct Decision {
  Signature signature;
  std::string action;
  DayRange days;
  // All the members of the run's details, as text.  The fields after it are single members, parsed.
  Fields details;
  Fields scope;
  Fields impact;
  Fields renames;
  std::optional<Day> post_on;
  StatedTotal before;
  StatedTotal after;
  // The approvers that it set, or the columns that the table lost.
  std::string names;
};

struct HeldTotal {
  std::int64_t rows = 0;
  std::int64_t dates = 0;
  DayRange days{};
  Fields impact;
};

struct HeldRow {
  BusinessDate date;
  Fields grain;
  // nullopt if the table, or the query, does not have the row.
  std::optional<Fields> published;
  std::optional<Fields> actual;
  Fields impact;
};

struct MartUnderneath {
  std::string name;
  Outline outline;
  HeldTotal held;
};

// What one run booked, waived or reversed for one date.
struct Adjustment {
  std::int64_t run;
  Day date;
  // nullopt if the difference was waived.
  std::optional<Day> post_on;
  bool is_reversal;
  Fields impact;
};

struct Adjustments {
  Listing<Adjustment> latest;
  // Both are net of reversals.
  Fields carried;
  Fields waived;
};

struct ControlTotal {
  Day date;
  Fields scope;
  Fields expected;
  Fields actual;
  // nullopt if the total cannot be checked at the moment, as when a table is locked.
  std::optional<bool> matches;
};

struct ControlTotals {
  // Those that do not match come first.
  Listing<ControlTotal> listed;
  std::int64_t matching = 0;
  std::int64_t differing = 0;
};

struct Restatement {
  Signature signature;
  BusinessDate date;
  Fields impact;
};

struct DailyImpact {
  Day day;
  Amount increase;
  // Zero or below.
  Amount decrease;
};

struct MeasureImpact {
  // In order of date.
  std::vector<DailyImpact> days;
  Amount undated_net;
  // The net change over all dates, including undated rows.
  Amount net;
};

struct DateStatus {
  BusinessDate date;
  // Empty if the status cannot be worked out at the moment, as when a table is locked.
  std::string status;
  bool is_pending;
  bool is_held;
  std::int64_t restatements;
};

struct DailyWrites {
  Day day;
  std::int64_t all;
  std::int64_t late;
};

// What nowcast() says of a source's rows, or of one of its columns.
struct Outlook {
  // Empty for the number of rows.
  std::string measure;
  Day as_of;
  // In order of date.
  std::vector<Forecast> forecasts;
};

struct SourceFigures {
  std::string name;
  std::int32_t late_after;
  // In order of arrival.
  std::vector<DailyWrites> writes;
  Lags lags;
  std::vector<Outlook> outlooks = {};
  // Why `outlooks` is empty, if the page should say so.
  std::string why_no_outlook = {};
};

struct Heading {
  std::string mart;
  std::string state;
  std::string last_error;
  std::optional<std::string> last_run_at;
  std::string made_at;
  std::string made_by;
  std::string time_zone;
};

struct Closing {
  std::optional<Day> closed_through;
  std::optional<std::int32_t> horizon;
  // The days up to closed_through that are open again.
  std::vector<DayRange> reopened;
  std::string approvers;
  std::string audit_digest;
  // The latest close that covers closed_through.
  std::optional<Signature> signed_by;
};

// Listings have their latest rows first.
struct Figures {
  Heading heading;
  Outline outline;
  Closing closing;
  Listing<Close> closes;

  HeldTotal held;
  Listing<HeldRow> held_rows;
  std::vector<MartUnderneath> underneath;
  bool has_unreadable_underneath = false;

  Listing<Decision> decisions;
  Listing<Decision> other_changes;
  Adjustments adjustments;
  ControlTotals control_totals;

  Listing<Restatement> restatements;
  std::map<std::string, MeasureImpact> impacts;
  // In order of date.
  std::vector<DateStatus> dates;
  std::vector<SourceFigures> sources;
};

}  // namespace late_arrival::insight
