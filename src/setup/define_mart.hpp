// Binding marts to their tables, and releasing them: what the set-up calls have in common.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/marts.hpp"
#include "catalog/tables.hpp"

namespace late_arrival::setup {

// Stores a mart's configuration and query, subscribes it to the tables, and marks all its dates.
// Needs the mart's lock.
void bind(const catalog::Mart& mart, Query* query, const std::vector<Oid>& tables);
// Forgets a mart, but for its history.  Its table is left as it is.
void unbind(TableId mart);

// Locks the marts that read an input, directly or through other marts.
void lock_readers(TableId input);
// Binds those marts again, after the input was replaced or its dates took on another meaning.  One
// that cannot be bound is left broken, with a warning.  `except` is one that is being bound now.
void rebind_readers(TableId input, const std::optional<catalog::tables::Predecessor>& replaced,
                    std::optional<TableId> except = std::nullopt);
// The same for those alone whose definition went with a column or another object that was dropped.
void rebind_undefined_readers(TableId input);
// Takes our triggers off a table whose history has passed to another.
void retire_predecessor(TableId id, const catalog::tables::Predecessor& predecessor);

// Fails with the message if some mart reads the input.
void require_unread(TableId input, const std::string& message);

}  // namespace late_arrival::setup
