// What an expression does to the day of the value inside it.
//
// Only the operations listed here are trusted, and each keeps the order of its input.  The day of a
// timestamptz is its day in the mart's zone.
#pragma once

#include <optional>
#include <vector>

#include "core/date_map.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::analysis {

struct Link {
  Node* expression;
  // From this expression's day to that of the one around it.
  DateMap outward;
  // Set if it is an integer that the one around it reads as a date.
  std::optional<DateEncoding> encoding = {};
};

// How an integer at that position is read, if the chain's first link is read in `outer`.
DateEncoding encoding_at(const std::vector<Link>& chain, std::size_t position, DateEncoding outer);

// The expression, then its date operand, then that one's, as far as they are understood.
std::vector<Link> chain_of(Node* expression, const pg::TimeZone& zone);

// The conversion between two date types, if there is one.
std::optional<DateMap> conversion(Oid from, Oid to, const pg::TimeZone& zone);

// From the day that a moment has in one zone to the day that it has in another.
DateMap between_zones(const pg::TimeZone& from, const pg::TimeZone& to);

// The value of an expression that needs no row, unless it is NULL.
const Const* constant_of(Node* expression);

}  // namespace late_arrival::analysis
