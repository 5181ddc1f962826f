// Binds a mart again, by parsing its query's text again, after a table or view that it reads was
// replaced or a column changed its type.
//
// The mart's dates are marked as pending only if the query then means something else (see
// mart/meaning.hpp).  If the text cannot be bound, the mart loses its definition, and is broken
// with that error as the reason.  Each function takes the locks of the marts that it binds.
#pragma once

#include <cstdint>
#include <optional>

#include "catalog/tables.hpp"
#include "mart/detour.hpp"

namespace late_arrival::setup {

// Binds one mart.  `detour` says which relations to substitute or to inline (see mart/detour.hpp).
// By default the text is parsed as it is.
void rebind(TableId mart, const mart::Detour& detour = {});

// Binds the marts that read an input, after another table has replaced it.  `except` is a mart that
// the caller is binding itself.  The caller must mark the rows in which the two tables differ.
void rebind_readers(TableId input, const catalog::tables::Predecessor& replaced,
                    std::optional<TableId> except = std::nullopt);
// Binds the marts that read an input and marks all their dates, after its business date, time zone
// or date encoding has changed.
void rebind_readers(TableId input);
// Binds only those readers whose definition was dropped along with a column or another object.
void rebind_undefined_readers(TableId input);

// Binds a mart if it has lost its definition, and all its tables and views exist.  `failure` says
// whether to warn and raise an alert if that fails.
enum class Failure : std::uint8_t { warns, is_quiet };
void rebind_if_possible(TableId mart, Failure failure);

// Call it when a table or view has been created or renamed.  It binds the marts that were waiting
// for a relation of that name.  `is_replaced` means CREATE OR REPLACE VIEW.  Then it also binds the
// marts whose stand-in has a copy of the view's old text, at any depth.
void follow_arrival(Oid relation, bool is_replaced = false);

}  // namespace late_arrival::setup
