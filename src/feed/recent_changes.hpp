// The rows of a feed's origin since its watermark, each beside the target's row of the same key.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "catalog/loads.hpp"
#include "feed/mapping.hpp"
#include "feed/origin_clock.hpp"
#include "feed/text_dates.hpp"
#include "pg/query.hpp"
#include "pg/sorter.hpp"

namespace late_arrival::feed {

using catalog::loads::Version;

// One row of the origin.  It refers to the slot that it came from.
struct Change {
  // Of the mapping's columns.
  pg::RowValues values;
  // Equal keys have equal text, in whatever zone and scale they came.
  pg::Value key;
  // Whether it is the first of its key.
  bool is_newest;
  Version version;
  NullableDatum modified;
  bool is_void;

  bool is_in_target;
  // A Likeness for each column.  Unless the feed's changes are partial, one for the whole row.
  std::string_view likenesses;
  // The target's row is at least this new, going by its copy of the modification time.
  std::optional<Version> shown;
  // Whether that copy is later than this change would make it.
  bool is_behind_target;
};

class RecentChanges {
 public:
  RecentChanges(const catalog::Feed& feed, const pg::OpenTable& origin, const Mapping& mapping);

  // On "s", for the rows that are read.
  [[nodiscard]] const std::string& condition() const { return condition_; }
  [[nodiscard]] pg::DateType time_type() const { return modified_.second; }
  // Whether the target has an exact copy of the modification time.
  [[nodiscard]] bool target_shows_time() const { return target_shows_time_; }
  // Whether the first must not replace the second.
  [[nodiscard]] bool is_stale(const Version& version, const Version& held) const;

  // Fills `sorted` by key, newest first.  Whole rows need no more than the newest of each key.
  void read(const pg::NamedRows& sorted, const std::function<void(pg::Value)>& on_key);
  [[nodiscard]] std::vector<pg::Column> columns() const;
  [[nodiscard]] Change change_in(const TupleTableSlot& sorted) const;

  // What the read found.
  [[nodiscard]] std::optional<pg::Instant> watermark() const { return watermark_; }
  [[nodiscard]] std::int64_t untimed_rows() const { return untimed_rows_; }

 private:
  // The target's copy of the modification column.
  struct Copy {
    int position;
    pg::DateType type;
  };

  [[nodiscard]] std::string key_text() const;
  [[nodiscard]] std::string query() const;
  void add(const TupleTableSlot& row, pg::Sorter& sorter);

  const catalog::FeedConfig& config_;
  const pg::OpenTable& origin_;
  const Mapping& mapping_;
  int width_;
  std::pair<pg::TableColumn, pg::DateType> modified_;
  OriginClock clock_;
  TextDates text_dates_;
  std::string condition_ = "true";
  std::optional<Copy> copy_;
  bool target_shows_time_ = false;
  // SQL for the text of the origin's position, and of the target's copy of it.
  std::string position_ = "NULL::text";
  std::string shown_position_ = "NULL::text";
  std::optional<pg::Instant> watermark_;
  std::int64_t untimed_rows_ = 0;
};

}  // namespace late_arrival::feed
