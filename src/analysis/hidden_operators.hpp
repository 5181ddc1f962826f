// Operators that SQL gives no way to qualify with a schema.
//
// "a JOIN b USING (email)" compares with whichever "=" the search_path leads to.  For citext
// columns that is public.=, which ignores case.  But a mart's query is read again when a table is
// swapped and when a dump is restored, with only pg_catalog on the path, and would then get text's
// "=".
//
// So before a query is stored, each such construct is written in a form that names its operator:
//
//   JOIN b USING (x), NATURAL JOIN    JOIN b ON a.x OPERATOR(public.=) b.x
//   NULLIF(x, y)                      CASE WHEN x OPERATOR(public.=) y THEN NULL ELSE x END
//   x IS DISTINCT FROM y              a CASE that tests for NULLs first
//   CASE x WHEN y THEN                CASE WHEN x OPERATOR(public.=) y THEN
//   (x, n) < (y, m)                   CASE WHEN x OPERATOR(public.=) y THEN n < m ELSE ... END
//   (x, n) IN (SELECT y, m ...)       EXISTS (...), or true = ANY (...), with the test inside
#pragma once

#include <cstdint>

#include "pg/postgres.hpp"

namespace late_arrival::analysis {

// What to do where such a construct compares two values with a built-in operator although their
// type has its own: for example, two citext values compared as text.
enum class LostOperators : std::uint8_t {
  // The query was parsed with its author's search_path, so that comparison is what the author got.
  keep,
  // The query is text that version 0.1.0 stored, and was parsed without the author's search_path.
  // Switch the comparison to the type's own operator.
  recover,
};

struct SpelledOut {
  // The new query, or null if nothing had to change.  Its tree is incomplete: it can be turned into
  // text, but not run.
  Query* query = nullptr;
  // Whether the query had a comparison of the kind that LostOperators describes.
  bool had_lost_operator = false;
};

// Fails for the few queries that cannot be written with explicit operators.
SpelledOut spell_out_operators(Query* query, LostOperators lost);

// Whether the query's text would be read with other operators under another search_path.
bool depends_on_search_path(Query* query);

}  // namespace late_arrival::analysis
