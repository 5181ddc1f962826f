// The marks that a run leaves for the marts that read the mart it has just written.
//
// They keep the kind, writer and times of the original writes.  So the audit of a monthly mart over
// a daily one still says that a late sale caused the change.  They also carry copies of the mart
// rows that the run changed, so that the marts above can take a delta too.
#pragma once

#include <map>
#include <optional>

#include "audit/audit.hpp"
#include "journal/copies.hpp"
#include "mart/comparison.hpp"
#include "mart/pending.hpp"

namespace late_arrival::run {

class PassingOn {
 public:
  explicit PassingOn(const mart::MartPlan& plan);

  // For each change that is written to the table.
  void add(const mart::Change& change);
  void write(const mart::PendingWork& work, const std::vector<audit::ChangedDate>& changed);

 private:
  void set_aside();

  const mart::MartPlan& plan_;
  bool has_readers_;
  // Nothing if no copies are made.
  std::optional<journal::CopyFormat> format_;
  std::int64_t bytes_left_;
  // Changes come in order of grain, so those of one date nearly always come together.
  BusinessDate date_;
  pg::Bytes copies_;
  pg::NamedRows parts_;
};

}  // namespace late_arrival::run
