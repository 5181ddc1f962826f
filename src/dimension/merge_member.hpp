// Works out which rows of one member merge_dimension() must insert or update.  It does not touch
// the database.  core/versions.hpp explains version histories and sightings.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/versions.hpp"
#include "pg/query.hpp"

namespace late_arrival::dimension {

// A row of the dimension or of the changes.  `versioned` has its type 2 attributes and
// `overwritten` its type 1 attributes, each as a jsonb object, so that rows are easy to compare.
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

// A row of the dimension as it should be after the merge.  Each member named `..._from` points at
// the row that supplies one group of its columns.
struct PlannedRow {
  const MemberRow* replaces;  // null for a new row
  versions::Time from;
  std::optional<versions::Time> to;
  const MemberRow* versioned_from;
  const MemberRow* overwritten_from;
  // Supplies the columns that the table of changes lacks.  Null if the member has no row yet.
  const MemberRow* carried_from;
};

// The result of merge_dimension().  Each row of the changes is counted in exactly one field.
struct MergeCounts {
  std::int64_t inserted = 0;
  std::int64_t resolved = 0;
  std::int64_t updated = 0;
  std::int64_t unchanged = 0;
};

struct MemberPlan {
  // Only the rows that are new, or differ from the stored ones.
  std::vector<PlannedRow> rows;
  std::vector<versions::Sighting> sightings;
};

bool is_alike(pg::Value left, pg::Value right);

// plan_versions() is for a type 2 dimension, and plan_overwrite() for a type 1.  `stored` and
// `changes` must be in order of time, and no two changes may have the same time.
MemberPlan plan_versions(const std::vector<MemberRow>& stored,
                         const std::vector<MemberRow>& changes,
                         const std::vector<versions::Sighting>& sightings, MergeCounts& counts);
MemberPlan plan_overwrite(const std::vector<MemberRow>& stored,
                          const std::vector<MemberRow>& changes,
                          const std::vector<versions::Sighting>& sightings, MergeCounts& counts);

}  // namespace late_arrival::dimension
