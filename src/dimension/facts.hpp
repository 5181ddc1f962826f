// Sets the surrogate keys of facts: by a trigger as each fact is written, and by an UPDATE
// ("repointing") when the dimension's members change.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/sources.hpp"
#include "dimension/table.hpp"

namespace late_arrival::dimension {

// Sets the right surrogate key in each fact of the link, inserting placeholders as needed.  Returns
// the number of facts whose key changed.  If `members`, a JSON array of natural keys, is given,
// only the facts of those members are read.  The caller must have called lock_for_remapping().
std::int64_t repoint(const catalog::DimensionLink& link,
                     const std::optional<std::string>& members = {});
// The same for every link to a dimension.
std::int64_t repoint_all(TableId dimension, const std::optional<std::string>& members = {});
// The same for some links of one source, at set-up.  It rewrites the table instead of updating it
// if that is safe and cheaper (see rewrite.hpp).
void resolve_existing(const catalog::Source& source,
                      const std::vector<catalog::DimensionLink>& links);

// The zone of the first source that links the dimension, or UTC.
std::string time_zone_of(TableId dimension);

}  // namespace late_arrival::dimension
