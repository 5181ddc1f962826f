#include "core/versions.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace late_arrival::inline core::versions {
namespace {

// All that is known to have happened at one time.
struct Moment {
  std::optional<Attributes> attributes;
  std::optional<std::size_t> stored;
  bool is_new = false;
};

std::map<Time, Moment> timeline_of(const std::vector<Version>& stored,
                                   const std::vector<Sighting>& sightings,
                                   const std::vector<Change>& changes) {
  std::map<Time, Moment> timeline;
  for (const Sighting& sighting : sightings) {
    if (sighting.is_deleted) {
      timeline[sighting.at].attributes.reset();
    } else if (const std::optional<Attributes> seen = attributes_at(stored, sighting.at)) {
      // If no version covers the sighting, someone has removed or ended that version by hand, and
      // the sighting is ignored.
      timeline[sighting.at].attributes = seen;
    }
  }
  for (const Version& version : stored) {
    if (version.to) timeline[*version.to].attributes.reset();
  }
  for (std::size_t i = 0; i < stored.size(); ++i) {
    Moment& start = timeline[stored[i].from];
    start.stored = i;
    if (stored[i].to != stored[i].from) start.attributes = stored[i].attributes;
  }
  for (const Change& change : changes) {
    timeline[change.at].attributes = change.attributes;
    timeline[change.at].is_new = true;
  }
  return timeline;
}

bool is_infinite(Time time) {
  return time == std::numeric_limits<Time>::min() || time == std::numeric_limits<Time>::max();
}

}  // namespace

std::optional<Time> EndNotation::read(std::optional<Time> written) const {
  if (!written || *written >= open_from_) return std::nullopt;
  return is_infinite(*written) ? *written : *written + step_;
}

std::optional<Time> EndNotation::written(std::optional<Time> end) const {
  return !end || is_infinite(*end) ? end : *end - step_;
}

std::optional<Attributes> attributes_at(const std::vector<Version>& history, Time at) {
  const auto in_force = std::ranges::find_if(history, [&](const Version& version) {
    return version.from <= at && (!version.to || at < *version.to);
  });
  return in_force != history.end() ? std::optional{in_force->attributes} : std::nullopt;
}

Revision revise(const std::vector<Version>& stored, const std::vector<Sighting>& sightings,
                const std::vector<Change>& changes) {
  Revision revision;
  std::vector<Revised>& history = revision.history;
  for (const auto& [at, moment] : timeline_of(stored, sightings, changes)) {
    Revised* open = !history.empty() && !history.back().version.to ? &history.back() : nullptr;
    const bool continues = open != nullptr && moment.attributes == open->version.attributes &&
                           !(open->stored && moment.stored);
    if (continues) {
      if (moment.stored) open->stored = moment.stored;
      if (moment.is_new || moment.stored) revision.sightings.push_back({at, false});
      continue;
    }

    if (open != nullptr) open->version.to = at;
    if (moment.attributes) {
      history.push_back({{at, std::nullopt, *moment.attributes}, moment.stored});
    } else if (moment.stored) {
      history.push_back({{at, at, stored[*moment.stored].attributes}, moment.stored});
    }
    if (!moment.attributes && moment.is_new) revision.sightings.push_back({at, true});
  }
  return revision;
}

}  // namespace late_arrival::inline core::versions
