// Reads the rows of a feed's origin that were modified since its watermark, less the overlap.  Each
// is joined to the target's row of the same key, and they are sorted by key, newest first.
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
  // One value for each of the mapping's columns.
  pg::RowValues values;
  // The key as text.  Equal keys have equal text, whatever their time zone or numeric scale.
  pg::Value key;
  // Whether it is the newest change of its key, and so the first in sorted order.
  bool is_newest;
  Version version;
  NullableDatum modified;
  bool is_void;

  bool is_in_target;
  // How it compares with the target's row: one Likeness for each column if the feed's changes are
  // partial, and otherwise one for the whole row.
  std::string_view likenesses;
  // If the target has a copy of the modification time: a lower bound on its row's version.
  std::optional<Version> shown;
  // Whether the target's copy of the time is later than the one that this change would store.
  bool is_behind_target;
};

class RecentChanges {
 public:
  RecentChanges(const catalog::Feed& feed, const pg::OpenTable& origin, const Mapping& mapping);

  // The condition, on the alias "s", that selects the origin's rows to read.
  [[nodiscard]] const std::string& condition() const { return condition_; }
  [[nodiscard]] pg::DateType time_type() const { return modified_.second; }
  // Whether the target has an exact copy of the modification time.
  [[nodiscard]] bool target_shows_time() const { return target_shows_time_; }
  // Whether `version` is older than `held`, the version already loaded, and so must not replace it.
  [[nodiscard]] bool is_stale(const Version& version, const Version& held) const;

  // Fills `sorted` in order of key, newest first, and calls `on_key` once for each key.  Unless
  // changes are partial, only the newest of each key is kept.
  void read(const pg::NamedRows& sorted, const std::function<void(pg::Value)>& on_key);
  [[nodiscard]] std::vector<pg::Column> columns() const;
  [[nodiscard]] Change change_in(const TupleTableSlot& sorted) const;

  // The results of read(): the new watermark, and the number of rows without a modification time.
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
