#include "catalog/members.hpp"

#include "catalog/store.hpp"

namespace late_arrival::catalog::members {

std::vector<Change> changes_in(const std::vector<MarkId>& batches,
                               const pg::HeldSnapshot& snapshot) {
  std::vector<Change> changes;
  for (const pg::Row& row : store::run_at(
           snapshot,
           "SELECT changed_columns, members::text FROM member_change WHERE batch_id = ANY ($1)",
           batches)) {
    changes.push_back({row.optional<std::vector<std::string>>(0), row.get<std::string>(1)});
  }
  return changes;
}

void forget_unmarked_changes(TableId dimension) {
  store::run(R"(
      DELETE FROM member_change c
      WHERE dimension_id = $1
        AND NOT EXISTS (SELECT FROM journal j WHERE source_id = $1 AND j.batch_id = c.batch_id))",
             dimension);
}

void forget_changes_of(TableId dimension) {
  store::run("DELETE FROM member_change WHERE dimension_id = $1", dimension);
}

void add_placeholder(TableId dimension, pg::Value key) {
  store::run("INSERT INTO inferred_member (dimension_id, natural_key) VALUES ($1, $2)", dimension,
             key);
}

void resolve_placeholder(TableId dimension, pg::Value key) {
  store::run(R"(
      UPDATE inferred_member SET resolved_at = clock_timestamp()
      WHERE dimension_id = $1 AND natural_key = $2 AND resolved_at IS NULL)",
             dimension, key);
}

void remove_placeholder(TableId dimension, pg::Value key) {
  store::run(R"(
      DELETE FROM inferred_member
      WHERE dimension_id = $1 AND natural_key = $2 AND resolved_at IS NULL)",
             dimension, key);
}

void remove_placeholders(TableId dimension) {
  store::run("DELETE FROM inferred_member WHERE dimension_id = $1 AND resolved_at IS NULL",
             dimension);
}

void set_placeholders(TableId dimension, const pg::NamedRows& waiting) {
  store::run_over(waiting, R"(
      WITH open AS (SELECT natural_key FROM inferred_member WHERE dimension_id = $1 AND resolved_at IS NULL),
      closed AS (
        UPDATE inferred_member m SET resolved_at = clock_timestamp()
        FROM (TABLE open EXCEPT TABLE waiting) gone
        WHERE m.dimension_id = $1 AND m.resolved_at IS NULL AND m.natural_key = gone.natural_key
      )
      INSERT INTO inferred_member (dimension_id, natural_key)
      SELECT $1, natural_key FROM (TABLE waiting EXCEPT TABLE open) added)",
                  dimension);
}

void forget_placeholders(TableId dimension) {
  store::run("DELETE FROM inferred_member WHERE dimension_id = $1", dimension);
}

void add_sightings(TableId dimension, const pg::NamedRows& sighted, bool only_latest) {
  store::run_over(sighted, R"(
      WITH superseded AS (
        DELETE FROM sighting s USING sighted n
        WHERE $2 AND s.dimension_id = $1 AND s.natural_key = n.natural_key AND s.effective_at < n.effective_at
      )
      INSERT INTO sighting AS s (dimension_id, natural_key, effective_at, is_deleted)
      SELECT $1, * FROM sighted
      ON CONFLICT (dimension_id, natural_key, effective_at)
      DO UPDATE SET is_deleted = excluded.is_deleted WHERE s.is_deleted <> excluded.is_deleted)",
                  dimension, only_latest);
}

std::vector<versions::Sighting> sightings_since(TableId dimension, pg::Value key,
                                                versions::Time since) {
  std::vector<versions::Sighting> sightings;
  for (const pg::Row& row :
       store::run("SELECT effective_at, is_deleted FROM sighting "
                  "WHERE dimension_id = $1 AND natural_key = $2 AND effective_at >= $3 ORDER BY 1",
                  dimension, key, pg::Instant{since})) {
    sightings.push_back({row.get<versions::Time>(0), row.get<bool>(1)});
  }
  return sightings;
}

void forget_sightings(TableId dimension) {
  store::run("DELETE FROM sighting WHERE dimension_id = $1", dimension);
}

void rename_key(TableId dimension, const std::string& from, const std::string& to) {
  store::run(R"(
      WITH placeholders AS (
        UPDATE inferred_member SET natural_key = natural_key - $2 || jsonb_build_object($3, natural_key -> $2)
        WHERE dimension_id = $1
      )
      UPDATE sighting SET natural_key = natural_key - $2 || jsonb_build_object($3, natural_key -> $2)
      WHERE dimension_id = $1)",
             dimension, from, to);
}

}  // namespace late_arrival::catalog::members
