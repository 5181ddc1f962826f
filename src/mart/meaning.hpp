// Tells whether a mart's query still means what it did, so that a rebuild which changes nothing
// costs nothing.
//
// The meaning is a hash of the query with every view expanded.  A table is represented by its id,
// which a replacement inherits, and by the numbers and types of the columns that are read.  So
// after the view `stg` is replaced by an equal view, the hash is the same.  If the new view has one
// more condition, the hash differs, and the whole mart is marked.
//
// The hash leaves out rows, which have marks of their own, and the bodies of functions.
#pragma once

#include "catalog/marts.hpp"

namespace late_arrival::mart {

// Records the mart's binding, and marks the whole mart unless its meaning is the recorded one.
void follow_meaning(const catalog::Mart& mart, Oid replaced_view = InvalidOid);
// Records the binding without marking the mart.  For a change that cannot alter its figures, such
// as a rename.
void refresh_binding(TableId mart);
// Like refresh_binding(), but also forgets the earlier names of renamed relations.  From then on, a
// replacement is recognised by their present names.
void confirm_binding(const catalog::Mart& mart);
// Makes sure that the mart is marked when it next gets a definition.  For a mart whose view is
// gone, when a function or type that it may use has changed.
void forget_meaning(TableId mart);

}  // namespace late_arrival::mart
