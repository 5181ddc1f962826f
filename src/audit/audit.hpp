// The append-only record of runs and of the mart rows that they changed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/ids.hpp"
#include "pg/sql.hpp"

namespace late_arrival::audit {

// A mart row's change.  The values are jsonb.
struct Restatement {
  BusinessDate date;
  std::string_view change;
  pg::Value grain;
  pg::Value before;
  pg::Value after;
  pg::Value impact;
};

class Restatements {
 public:
  Restatements();
  void add(const Restatement& row) const;
  [[nodiscard]] const pg::NamedRows& rows() const { return rows_; }

 private:
  pg::NamedRows rows_;
};

struct Run {
  TableId mart{};
  pg::Instant started_at{};
  std::string run_by;
  std::optional<std::string> reason;
  std::string_view method = "none";
  std::int32_t dates = 0;
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  bool is_first_fill = false;
};

RunId append(const Run& run, const Restatements& restatements);

}  // namespace late_arrival::audit
