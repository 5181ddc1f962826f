// Reading a mart's text again, after something that it uses was replaced or changed its type.
//
// The mart is marked only if its query then means something else.  One that cannot be bound is left
// broken, with the reason.  Each function takes the locks of the marts that it binds.
#pragma once

#include <optional>

#include "catalog/tables.hpp"
#include "mart/detour.hpp"

namespace late_arrival::setup {

// Takes the detour, or else reads the text as it is.
void rebind(TableId mart, const mart::Detour& detour = {});

// The marts that read an input, after another table has taken its place.  `except` is one that is
// being bound now.  The caller marks the rows that differ.
void rebind_readers(TableId input, const catalog::tables::Predecessor& replaced,
                    std::optional<TableId> except = std::nullopt);
// The same after its dates took on another meaning.
void rebind_readers(TableId input);
// Those alone whose definition went with a column or another object.
void rebind_undefined_readers(TableId input);

// Takes a mart's definition away before columns that it uses change their types, and makes it again
// afterwards, from its author's text if that still named the same things.
void release_for_retyping(TableId mart);
void rebind_after_retyping(TableId mart);

// dbt widens a column by filling a new one, dropping the old with CASCADE and giving the new its
// name.  Binds the marts that lost their definitions by that.  Any other stays broken as it was.
void follow_renamed_column(TableId input);
// A table or view has been made, or has got its name.  Binds the marts that were waiting for it.
void follow_arrival(Oid relation);

}  // namespace late_arrival::setup
