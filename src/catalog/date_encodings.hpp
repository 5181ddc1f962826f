// How the integers in the date column of a source or a mart stand for dates.
#pragma once

#include "core/date_encoding.hpp"
#include "core/ids.hpp"

namespace late_arrival::catalog::date_encodings {

DateEncoding of_table(TableId table);
// Only an encoding other than yyyymmdd is stored.
void save(TableId table, DateEncoding encoding);

}  // namespace late_arrival::catalog::date_encodings
