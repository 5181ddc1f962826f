// Sets the surrogate keys of a full table by rewriting it, as VACUUM FULL does.  When many facts
// need a key, that is cheaper than an UPDATE and leaves no dead rows.
#pragma once

#include <span>

#include "dimension/bound_link.hpp"
#include "pg/private_errors.hpp"

namespace late_arrival::dimension {

// Returns whether every fact has the right keys afterwards.  If not, the caller must update the
// rest, either because a rewrite was not allowed (see rewrite_rules.hpp) or because it was not
// worthwhile.  Each link must have a surrogate key.  Call it as the source's owner.
bool resolve_by_rewrite(const catalog::Source& source, std::span<const BoundLink> links,
                        const pg::PrivateErrors& errors);

}  // namespace late_arrival::dimension
