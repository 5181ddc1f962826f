// The history of one member of a type 2 dimension, and how changes that arrive in any order fit
// into it.  The result depends on the set of changes, never on their order or batching, unless two
// of them take effect at the same time: then the later to arrive corrects the earlier.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace late_arrival::inline core::versions {

using Time = std::int64_t;
// Equal attributes have equal numbers.
using Attributes = std::size_t;

// Valid from `from` up to but not including `to`.
struct Version {
  Time from;
  std::optional<Time> to;
  Attributes attributes;

  bool operator==(const Version&) const = default;
};

// How a table writes the end of a version.  One that lasts through May ends at 1 June, which a
// table that is joined with BETWEEN writes as 31 May.  The least and the greatest time are
// infinite.
class EndNotation {
 public:
  // `step` is how much earlier an end is written.  Written ends from `open_from` on stand for none.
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

// An earlier change that no version shows.  A, then A again, then a late B in between must end in
// A, and only the sighting of the second A says so.
struct Sighting {
  Time at;
  bool is_deleted;

  bool operator==(const Sighting&) const = default;
};

struct Revised {
  Version version;
  // The stored version that becomes this one.  Every stored version becomes one, since facts point
  // at it: one that a delete has cancelled stays, with no length.
  std::optional<std::size_t> stored;
};

struct Revision {
  std::vector<Revised> history;
  // To be remembered from now on.
  std::vector<Sighting> sightings;
};

// Stored versions must not overlap, and changes must have distinct times.
Revision revise(const std::vector<Version>& stored, const std::vector<Sighting>& sightings,
                const std::vector<Change>& changes);

// The attributes in force at a time, if the member existed then.
std::optional<Attributes> attributes_at(const std::vector<Version>& history, Time at);

}  // namespace late_arrival::inline core::versions
