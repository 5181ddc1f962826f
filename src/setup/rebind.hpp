// Reading a mart's text again, after something that it uses was replaced or changed its type.
//
// The mart is marked only if its query then means something else.  One that cannot be bound is left
// broken, with the reason.  Each function takes the locks of the marts that it binds.
#pragma once

#include <cstdint>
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

// For a mart that may have lost its definition with a column.  It does nothing while one of the
// mart's tables or views is missing.
enum class Failure : std::uint8_t { warns, is_quiet };
void rebind_if_possible(TableId mart, Failure failure);

// A table or view has been made, or has got its name.  Binds the marts that were waiting for it.
// After CREATE OR REPLACE VIEW, so are those whose stand-ins have its old text at any depth.
void follow_arrival(Oid relation, bool is_replaced = false);

}  // namespace late_arrival::setup
