// What is remembered about a dimension's members, apart from the dimension's own rows.  A key is a
// jsonb object of the natural key's columns, such as {"customer_id": 7}.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "core/versions.hpp"
#include "pg/session.hpp"
#include "pg/sql.hpp"

namespace late_arrival::catalog::members {

// The members that one statement wrote under version 0.1.0.  It is kept for as long as its mark.
struct Change {
  // Nothing if rows came or went.
  std::optional<std::vector<std::string>> columns;
  // The text of a JSON array with the keys of each row.  It is empty if there were too many.
  std::string members;
};

std::vector<Change> changes_in(const std::vector<MarkId>& batches,
                               const pg::HeldSnapshot& snapshot);
void forget_unmarked_changes(TableId dimension);
void forget_changes_of(TableId dimension);

// The list of placeholders.  A resolved one stays on it, and a removed one leaves no trace.
void add_placeholder(TableId dimension, pg::Value key);
void resolve_placeholder(TableId dimension, pg::Value key);
void remove_placeholder(TableId dimension, pg::Value key);
void remove_placeholders(TableId dimension);
// Adds the keys in the rows named "waiting", and resolves all others.
void set_placeholders(TableId dimension, const pg::NamedRows& waiting);
// The resolved ones go too.
void forget_placeholders(TableId dimension);

// The rows, named "sighted", are a key, a time, and whether it is a delete.  With `only_latest`,
// each takes the place of its member's earlier ones.
void add_sightings(TableId dimension, const pg::NamedRows& sighted, bool only_latest);
// In order of time.
std::vector<versions::Sighting> sightings_since(TableId dimension, pg::Value key,
                                                versions::Time since);
void forget_sightings(TableId dimension);

// Follows a new name for a column of the natural key.
void rename_key(TableId dimension, const std::string& from, const std::string& to);

}  // namespace late_arrival::catalog::members
