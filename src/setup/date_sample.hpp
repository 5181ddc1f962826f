// Warns if an integer business date column does not seem to hold dates in the given encoding, as
// when it has epoch seconds and date_encoding was left at 'yyyymmdd'. It reads only a sample.
#pragma once

#include "catalog/sources.hpp"

namespace late_arrival::setup {

void warn_if_no_dates(Oid table, const catalog::SourceConfig& config);

}  // namespace late_arrival::setup
