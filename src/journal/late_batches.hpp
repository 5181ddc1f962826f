// The stored copies of late rows.  capture/late_batch.hpp says how they are packed.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/ids.hpp"

namespace late_arrival::journal {

// Adds one part to a batch.
void store_late_rows(TableId source, MarkId batch, std::int32_t rows, std::string_view columns,
                     std::string_view changes);

// The first deletes the batches older than late_arrival.late_rows_retention.  The second deletes
// the oldest batches beyond late_arrival.max_late_rows and late_arrival.max_copy_size.
void expire_late_rows(TableId source);
void cap_late_rows(TableId source);

}  // namespace late_arrival::journal
