// Works out what a batch of changes does to one member.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/versions.hpp"
#include "pg/query.hpp"

namespace late_arrival::dimension {

// A row of the dimension or of the changes.  The two jsonb values say which rows are alike.
struct MemberRow {
  // Microseconds; a time without a zone counts as UTC.
  versions::Time from = 0;
  std::optional<versions::Time> to;
  bool is_placeholder = false;
  bool is_deleted = false;
  pg::Value versioned;
  pg::Value overwritten;
  pg::RowValues values;
};

// A row of the dimension as it should be.
struct PlannedRow {
  const MemberRow* replaces;  // null for a new row
  versions::Time from;
  std::optional<versions::Time> to;
  const MemberRow* versioned_from;
  const MemberRow* overwritten_from;
  // For the columns that the changes lack; null if the member has no row yet.
  const MemberRow* carried_from;
};

// Each change counts once.
struct MergeCounts {
  std::int64_t inserted = 0;
  std::int64_t resolved = 0;
  std::int64_t updated = 0;
  std::int64_t unchanged = 0;
};

struct MemberPlan {
  // Only those that are new or differ.
  std::vector<PlannedRow> rows;
  std::vector<versions::Sighting> sightings;
};

bool is_alike(pg::Value left, pg::Value right);

// Both lists are in order of time, and the changes' times are distinct.
MemberPlan plan_versions(const std::vector<MemberRow>& stored,
                         const std::vector<MemberRow>& changes,
                         const std::vector<versions::Sighting>& sightings, MergeCounts& counts);
MemberPlan plan_overwrite(const std::vector<MemberRow>& stored,
                          const std::vector<MemberRow>& changes,
                          const std::vector<versions::Sighting>& sightings, MergeCounts& counts);

}  // namespace late_arrival::dimension
