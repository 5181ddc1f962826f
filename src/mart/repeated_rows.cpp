#include "mart/repeated_rows.hpp"

#include <algorithm>
#include <map>

namespace late_arrival::mart {
namespace {

// Some marks, taken together.
struct Extent {
  std::vector<PendingMark*> causes;
  std::int64_t rows = 0;
  DateSet dates;
  pg::Instant first{DT_NOEND};
  pg::Instant last{DT_NOBEGIN};

  void add(PendingMark* cause) {
    causes.push_back(cause);
    rows += cause->mark.rows;
    dates.add(cause->dates);
    first = std::min(first, cause->mark.first_written_at);
    last = std::max(last, cause->mark.last_written_at);
  }

  [[nodiscard]] bool overlaps(const PendingMark& cause) const {
    return cause.mark.first_written_at <= last && cause.mark.last_written_at >= first &&
           !cause.dates.intersection(dates).empty();
  }
};

}  // namespace

void count_rows_once(std::vector<PendingMark>& causes) {
  if (std::ranges::none_of(causes, [](const auto& it) { return it.mark.origin.has_value(); }))
    return;
  using Writes = std::tuple<TableId, ChangeKind, std::optional<TableId>, std::string>;
  std::map<Writes, std::map<TableId, Extent>> by_input;
  for (PendingMark& cause : causes) {
    const journal::Mark& mark = cause.mark;
    if (mark.rows == 0) continue;
    by_input[{mark.origin.value_or(mark.source), mark.kind, mark.via, mark.written_by}][mark.source]
        .add(&cause);
  }

  for (auto& [writes, inputs] : by_input) {
    if (inputs.size() == 1) continue;
    // The input that brings the most rows counts first.
    std::vector<const Extent*> ways;
    for (const auto& [input, extent] : inputs) ways.push_back(&extent);
    std::ranges::stable_sort(ways, std::greater<>{}, &Extent::rows);
    Extent counted;
    for (const Extent* way : ways) {
      for (PendingMark* cause : way->causes) {
        if (counted.overlaps(*cause)) cause->mark.rows = 0;
      }
      for (PendingMark* cause : way->causes) counted.add(cause);
    }
  }
}

}  // namespace late_arrival::mart
