// What a worker knows of its database's marts, so that it can wait without reading a table.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "pg/postgres.hpp"

namespace late_arrival::worker {

class Schedule {
 public:
  // Reads the marts that have a schedule, and whether each has pending marks.  Needs a transaction.
  void load();

  void want_all();
  void want_readers_of(TableId source);

  // The wanted marts whose time has come, each after the ones that it reads.
  [[nodiscard]] std::vector<TableId> due(TimestampTz now) const;
  [[nodiscard]] TimestampTz next_due() const;
  [[nodiscard]] const std::string& name_of(TableId mart) const;
  // The tables whose marks the mart reads, its own among them.
  [[nodiscard]] const std::vector<TableId>& inputs_of(TableId mart) const;

  // Needs a transaction.  Reads when the mart may run next, which a run by hand may have moved.
  bool refresh(TableId mart, TimestampTz now);
  void done(TableId mart);
  void postpone(TableId mart, TimestampTz until);

 private:
  struct Entry {
    std::string name;
    std::vector<TableId> inputs;
    TimestampTz not_before = DT_NOBEGIN;
    bool wanted = false;
    // For a mart over a polled source, of which no commit brings news.
    std::optional<std::int64_t> polls_every = {};
  };

  std::map<TableId, Entry> marts_;
  std::vector<TableId> order_;
};

// Needs a transaction.  Counts the failure, and gives the time of the next try.
TimestampTz record_failure(TableId mart, const std::string& error);

}  // namespace late_arrival::worker
