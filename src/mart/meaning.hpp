// Tells whether a mart's query still means what it did, so that a rebuild which changes nothing
// costs nothing.
//
// The meaning is a hash of the query with every view written out.  A table stands in it by its id,
// which its replacement inherits, and by the numbers and types of the columns that are read.  So
// after `stg` is replaced by an equal view, the hash is the same.  If the new view has one more
// condition, it is not, and the whole mart is marked.
//
// The hash leaves out rows, which have marks of their own, and the bodies of functions.
#pragma once

#include "catalog/marts.hpp"

namespace late_arrival::mart {

// Records the mart's binding, and marks the whole mart unless its meaning is the recorded one.
void follow_meaning(const catalog::Mart& mart, Oid replaced_view = InvalidOid);
// Only records it, after a change that leaves the mart's figures as they are, such as a rename.
void refresh_binding(TableId mart);
// The same, but the present names of its relations become those by which a replacement is known.
void confirm_binding(const catalog::Mart& mart);
// For a mart that has lost its definition, when a function or type that it may use has changed.
void forget_meaning(TableId mart);

}  // namespace late_arrival::mart
