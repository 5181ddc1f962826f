// Tracking a source.  The SQL functions track(), untrack() and touch() are in track.cpp.
#pragma once

#include "catalog/sources.hpp"

namespace late_arrival::setup {

// What late_arrival.track() does once it has checked the arguments.
void track_source(Oid table, const catalog::SourceConfig& config);

}  // namespace late_arrival::setup
