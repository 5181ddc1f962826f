// Gives most of a table's facts their surrogate keys at once, by writing the table anew.
#pragma once

#include <span>

#include "dimension/bound_link.hpp"
#include "pg/private_errors.hpp"

namespace late_arrival::dimension {

// Gives whether every fact now points at its members.  If not, the rest is left for an UPDATE: see
// rewrite_rules.hpp.  Each link must have a surrogate key.  Needs to act as the source's owner.
bool resolve_by_rewrite(const catalog::Source& source, std::span<const BoundLink> links,
                        const pg::PrivateErrors& errors);

}  // namespace late_arrival::dimension
