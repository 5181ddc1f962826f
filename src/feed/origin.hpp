// The relation that a feed or a snapshot reads.
#pragma once

#include <string>
#include <utility>

#include "catalog/feeds.hpp"
#include "pg/table.hpp"
#include "pg/time_zone.hpp"

namespace late_arrival::feed {

// A feed follows its origin through a rename.  If that relation is then dropped, the feed returns
// to whatever has the name that was given to create_feed().
Oid origin_of(const catalog::Feed& feed);

// Fails unless rows can be selected from the relation, and it is not the target.
void require_origin(const pg::OpenTable& origin, Oid target);

// These find the origin's column that an argument names, and fail if its type does not fit.
std::pair<pg::TableColumn, pg::DateType> modification_column(const pg::OpenTable& origin,
                                                             const std::string& name);
pg::TableColumn void_column(const pg::OpenTable& origin, const std::string& name);
pg::TableColumn sequence_column(const pg::OpenTable& origin, const std::string& name);

// Until the pg::SettingScope ends, each scan of a table gives its rows in the same order.
void read_in_stored_order();

// A condition on the alias "s" that excludes blank rows.  It is true if some column that the
// current role may read is neither NULL nor empty text.
std::string is_not_empty(const pg::OpenTable& snapshot);

}  // namespace late_arrival::feed
