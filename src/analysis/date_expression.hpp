// Works out what an expression does to the date inside it.
//
// The result is a "chain": a Link for each nested expression, from the outside in.  For
// date_trunc('month', sold_at + interval '2 days'), where sold_at is a timestamp, the links are:
//
//   0   the whole expression
//   1   sold_at + interval '2 days'   its `outward` map truncates to the month
//   2   sold_at                       its `outward` map adds 2 days
//
// Only the operations listed in date_expression.cpp are understood, and the chain ends at any
// other.  Each of them preserves the order of its input.  The day of a timestamptz is its day in
// the mart's zone.
#pragma once

#include <optional>
#include <vector>

#include "core/date_map.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::analysis {

struct Link {
  Node* expression;
  // Maps this expression's day to the day of the enclosing expression, which is the previous link.
  DateMap outward;
  // Set if this is an integer that the enclosing expression reads as a date, as to_date() does.
  std::optional<DateEncoding> encoding = {};
};

// The encoding of an integer at that position in the chain.  `outer` is the encoding of the chain's
// first link, and applies unless a link up to that position has its own.
DateEncoding encoding_at(const std::vector<Link>& chain, std::size_t position, DateEncoding outer);

// The expression's chain.  It always has at least one link, the expression itself.
std::vector<Link> chain_of(Node* expression, const pg::TimeZone& zone);

// What a cast between two date types does to the day.  Nothing if they are not both date types, or
// if only one is an integer.
std::optional<DateMap> conversion(Oid from, Oid to, const pg::TimeZone& zone);

// From the day that a moment has in one zone to the day that it has in another.
DateMap between_zones(const pg::TimeZone& from, const pg::TimeZone& to);

// The value of an expression that needs no row, unless it is NULL.
const Const* constant_of(Node* expression);

}  // namespace late_arrival::analysis
