#include "worker/schedule.hpp"

#include <algorithm>

#include "audit/alerts.hpp"
#include "catalog/consumers.hpp"
#include "catalog/tables.hpp"
#include "journal/journal.hpp"
#include "mart/health.hpp"

namespace late_arrival::worker {

void Schedule::load() {
  marts_.clear();
  order_.clear();
  const auto snapshot = pg::HeldSnapshot::latest();
  for (const TableId mart : mart::with_upstream(catalog::marts::all())) {
    const std::optional<TimestampTz> earliest = catalog::consumers::earliest_run_of(mart);
    if (!earliest) continue;
    Entry entry{catalog::tables::name_of(mart).name, catalog::marts::inputs_of(mart), *earliest,
                !journal::read(mart, snapshot).pending.empty()};
    entry.inputs.push_back(mart);
    entry.polls_every = catalog::consumers::polling_interval_of(mart);
    entry.wanted |= entry.polls_every.has_value();
    marts_.emplace(mart, entry);
    order_.push_back(mart);
  }
}

void Schedule::want_all() {
  for (auto& [mart, entry] : marts_) entry.wanted = true;
}

void Schedule::want_readers_of(TableId source) {
  for (auto& [mart, entry] : marts_) {
    if (std::ranges::count(entry.inputs, source) > 0) entry.wanted = true;
  }
}

std::vector<TableId> Schedule::due(TimestampTz now) const {
  std::vector<TableId> due;
  std::ranges::copy_if(order_, std::back_inserter(due), [&](TableId mart) {
    return marts_.at(mart).wanted && marts_.at(mart).not_before <= now;
  });
  return due;
}

TimestampTz Schedule::next_due() const {
  TimestampTz next = DT_NOEND;
  for (const auto& [mart, entry] : marts_) {
    if (entry.wanted) next = std::min(next, entry.not_before);
  }
  return next;
}

const std::string& Schedule::name_of(TableId mart) const { return marts_.at(mart).name; }

const std::vector<TableId>& Schedule::inputs_of(TableId mart) const {
  return marts_.at(mart).inputs;
}

bool Schedule::refresh(TableId mart, TimestampTz now) {
  marts_.at(mart).not_before = catalog::consumers::earliest_run_of(mart).value_or(DT_NOEND);
  return marts_.at(mart).not_before <= now;
}

void Schedule::done(TableId mart) {
  marts_.at(mart).wanted = false;
  if (const auto interval = marts_.at(mart).polls_every)
    postpone(mart, GetCurrentTimestamp() + *interval);
}

void Schedule::postpone(TableId mart, TimestampTz until) {
  marts_.at(mart).wanted = true;
  marts_.at(mart).not_before = until;
}

TimestampTz record_failure(TableId mart, const std::string& error) {
  const std::optional<catalog::consumers::Retry> retry =
      catalog::consumers::count_failure(mart, error);
  if (!retry) return DT_NOEND;
  if (const std::optional<std::string> problem = mart::problem_of(catalog::marts::require(mart))) {
    audit::raise_once({"broken", mart, *problem});
  } else if (retry->failures == 1) {
    audit::raise(
        {"failing", mart,
         fmt::format("mart \"{}\" is failing: its owner can read why in late_arrival.marts",
                     catalog::tables::name_of(mart).name)});
  }
  return retry->at;
}

}  // namespace late_arrival::worker
