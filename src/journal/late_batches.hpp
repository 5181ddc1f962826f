// The stored copies of late rows.  capture/late_batch.hpp says how they are packed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/ids.hpp"
#include "pg/session.hpp"
#include "pg/sql.hpp"

namespace late_arrival::journal {

// Adds one part to a batch.
void store_late_rows(TableId source, MarkId batch, std::int32_t rows, std::string_view columns,
                     std::string_view changes);

// Hands over the packed changes of each part of those batches, if it has those columns.
void read_late_rows(TableId source, const std::vector<MarkId>& batches, const std::string& columns,
                    const pg::HeldSnapshot& snapshot, const pg::RowHandler& on_part);

// These apply late_arrival.late_rows_retention and late_arrival.max_late_rows.
void expire_late_rows(TableId source);
void cap_late_rows(TableId source);

}  // namespace late_arrival::journal
