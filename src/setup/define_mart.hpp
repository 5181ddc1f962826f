// Binding marts to their tables, and releasing them: what the set-up calls have in common.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/marts.hpp"
#include "catalog/stand_ins.hpp"

namespace late_arrival::setup {

// Stores a mart's configuration and query, and subscribes it to the tables.  Marks all its dates,
// unless it computes what it did before.  `query` is that of the stand-in, if there is one.  Needs
// the mart's lock.
void bind(const catalog::Mart& mart, Query* query, const std::vector<Oid>& tables,
          const std::optional<catalog::StandIn>& stand_in = std::nullopt);
// Forgets a mart, but for its history.  Its table is left as it is.
void unbind(TableId mart);

// Locks the marts that read an input, directly or through other marts.
void lock_readers(TableId input);

// Fails with the message if some mart reads the input.
void require_unread(TableId input, const std::string& message);

}  // namespace late_arrival::setup
