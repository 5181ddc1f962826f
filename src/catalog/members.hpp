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

// The members that one statement changed, as version 0.1.0 recorded them.  We only read these, for
// marks that were pending at the update, and delete each after its mark.
struct Change {
  // The columns that were updated.  Nothing if rows were inserted or deleted.
  std::optional<std::vector<std::string>> columns;
  // The text of a JSON array with the keys of each row.  It is empty if there were too many.
  std::string members;
};

std::vector<Change> changes_in(const std::vector<MarkId>& batches,
                               const pg::HeldSnapshot& snapshot);
void forget_unmarked_changes(TableId dimension);
void forget_changes_of(TableId dimension);

// The list of placeholders: rows that we added to a dimension because a fact arrived before its
// member.  Resolving one records when the real member arrived.  Removing one deletes it from the
// list.
void add_placeholder(TableId dimension, pg::Value key);
void resolve_placeholder(TableId dimension, pg::Value key);
void remove_placeholder(TableId dimension, pg::Value key);
void remove_placeholders(TableId dimension);
// Makes `waiting` the list of unresolved placeholders: it adds those keys, and resolves all others.
// The rows must have the name "waiting".
void set_placeholders(TableId dimension, const pg::NamedRows& waiting);
// Like remove_placeholders(), but it also deletes the resolved ones.
void forget_placeholders(TableId dimension);

// Stores sightings: see core/versions.hpp.  The rows must have the name "sighted", and hold a key,
// a time, and whether the change was a delete.  With `only_latest`, each replaces the earlier
// sightings of its member.
void add_sightings(TableId dimension, const pg::NamedRows& sighted, bool only_latest);
// In order of time.
std::vector<versions::Sighting> sightings_since(TableId dimension, pg::Value key,
                                                versions::Time since);
void forget_sightings(TableId dimension);

// Follows a new name for a column of the natural key.
void rename_key(TableId dimension, const std::string& from, const std::string& to);

}  // namespace late_arrival::catalog::members
