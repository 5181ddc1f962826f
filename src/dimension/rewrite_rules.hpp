// When facts may get their surrogate keys by a rewrite of their table, in place of an UPDATE.
//
// A rewrite fires no trigger, is not replicated as changes, and shows its values to every snapshot.
// So it is for a table where nobody could tell, such as one that dbt has just built.
#pragma once

#include <span>

#include "dimension/bound_link.hpp"

namespace late_arrival::dimension {

// Whether this transaction has shut the source's writers out, and nothing depends on seeing the
// links' surrogate keys change by UPDATE.  Each link must have such a key.
bool allows_rewrite(const catalog::Source& source, std::span<const BoundLink> links);

// Shuts readers out of the source and those of its tables.  Gives false, with no lock taken, if
// that would mean waiting, or if some transaction should still see the old keys.
bool lock_for_rewrite(const catalog::Source& source, const std::vector<Oid>& tables);

}  // namespace late_arrival::dimension
