// The history of one member of a type 2 dimension, and how to merge late changes into it.
//
// Say a customer lives in Albany from January and in Boston from June.  A late change says that
// they moved to Chicago in March.  The history becomes Albany (January to March), Chicago (March to
// June), Boston (from June).
//
// The result does not depend on the order in which changes arrive, or on how they are batched.  The
// exception is two changes that take effect at the same time: the later to arrive corrects the
// earlier.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace late_arrival::inline core::versions {

using Time = std::int64_t;
// Stands for all of a version's attribute values.  The caller gives equal values the same number.
using Attributes = std::size_t;

// Valid from `from` up to but not including `to`.
struct Version {
  Time from;
  std::optional<Time> to;
  Attributes attributes;

  bool operator==(const Version&) const = default;
};

// Converts between our end of a version and the value that a table stores.  A version that lasts
// through May ends for us on 1 June, but a table that is joined with BETWEEN stores 31 May.  The
// least and the greatest Time are infinite, and are not shifted.
class EndNotation {
 public:
  // `step` is how much earlier the table writes an end.  A stored end from `open_from` on, such as
  // 9999-12-31, means that the version has no end.
  EndNotation(Time step, Time open_from) : step_{step}, open_from_{open_from} {}

  [[nodiscard]] std::optional<Time> read(std::optional<Time> written) const;
  [[nodiscard]] std::optional<Time> written(std::optional<Time> end) const;

 private:
  Time step_;
  Time open_from_;
};

// Without attributes, the member was deleted.
struct Change {
  Time at;
  std::optional<Attributes> attributes;
};

// A change that was received but left no version, because it repeated the state before it.
//
// Say that changes give the attributes A in January and A again in June, which makes one version.
// Then a late change gives B in March.  The history must return to A in June, and only the sighting
// of June's change says so.
struct Sighting {
  Time at;
  bool is_deleted;

  bool operator==(const Sighting&) const = default;
};

struct Revised {
  Version version;
  // The index of the stored version that this one updates, or nothing for a new one.  No stored
  // version is ever dropped, because facts point at it.  One that a delete cancels stays, with `to`
  // equal to `from`.
  std::optional<std::size_t> stored;
};

struct Revision {
  std::vector<Revised> history;
  // New sightings, for the caller to store.
  std::vector<Sighting> sightings;
};

// Stored versions must not overlap, and changes must have distinct times.
Revision revise(const std::vector<Version>& stored, const std::vector<Sighting>& sightings,
                const std::vector<Change>& changes);

// The attributes in force at a time, if the member existed then.
std::optional<Attributes> attributes_at(const std::vector<Version>& history, Time at);

}  // namespace late_arrival::inline core::versions
