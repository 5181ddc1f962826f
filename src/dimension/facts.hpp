// Pointing facts at their members: each row as it is written, and again when members change.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/sources.hpp"
#include "dimension/table.hpp"

namespace late_arrival::dimension {

// Gives each fact of the link its member, making placeholders as needed, and counts the facts whose
// surrogate key changed.  `members` is a JSON array of natural keys to keep to.  Needs the lock for
// remapping.
std::int64_t repoint(const catalog::DimensionLink& link,
                     const std::optional<std::string>& members = {});
// The same for every link to a dimension.
std::int64_t repoint_all(TableId dimension, const std::optional<std::string>& members = {});
// The same for some links of one source, at set-up.  It writes the table anew if that is safe and
// cheaper.
void resolve_existing(const catalog::Source& source,
                      const std::vector<catalog::DimensionLink>& links);

// The zone of the first source that links the dimension, or UTC.
std::string time_zone_of(TableId dimension);

}  // namespace late_arrival::dimension
