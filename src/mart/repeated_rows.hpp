// A source's row can reach a mart by several ways.
//
// Say that "gross" and "refunds" both read "sales", and "net" reads both of them.  One late sale
// makes each of the two leave a mark for "net" that counts one row.  It is the same row, and were
// it counted twice, each further layer of marts would double the count again.
#pragma once

#include <vector>

#include "mart/pending.hpp"

namespace late_arrival::mart {

// Sets `rows` to 0 in each mark that repeats the marks of another input: it has the same origin,
// kind and writer, and overlaps them in mart dates and in the time of writing.  The marks keep
// their copies.
void count_rows_once(std::vector<PendingMark>& causes);

}  // namespace late_arrival::mart
