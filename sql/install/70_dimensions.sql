
-- Dimensions ------------------------------------------------------------------------------------

-- A dimension also has a row in "source", with no business date.
CREATE TABLE late_arrival_internal.dimension (
  dimension_id integer PRIMARY KEY,
  natural_key text[] NOT NULL,
  surrogate_key text,
  inferred text,
  unknown jsonb NOT NULL,
  valid_from text,
  valid_to text,
  is_current text,
  overwrite text[] NOT NULL
);

-- The dimensions whose valid_to is the last moment of a version.
CREATE TABLE late_arrival_internal.inclusive_end (dimension_id integer PRIMARY KEY);

-- Both keys are columns of the source.
CREATE TABLE late_arrival_internal.link (
  source_id integer,
  dimension_id integer,
  natural_key text[],
  surrogate_key text,
  PRIMARY KEY (source_id, dimension_id, natural_key)
);

-- The members that a write to a dimension changed, as version 0.1.0 recorded them.  A row is kept
-- as long as its mark is in the journal.
CREATE TABLE late_arrival_internal.member_change (
  batch_id bigint PRIMARY KEY,
  dimension_id integer NOT NULL,
  -- NULL if rows were inserted or deleted.
  changed_columns text[],
  -- A JSON object of key columns for each changed row.  Empty if there were too many.
  members jsonb NOT NULL
);

CREATE TABLE late_arrival_internal.inferred_member (
  dimension_id integer NOT NULL,
  natural_key jsonb NOT NULL,
  inferred_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  resolved_at timestamptz
);
CREATE INDEX ON late_arrival_internal.inferred_member (dimension_id, natural_key);

-- A change given to merge_dimension that no version shows: a repeat of the version in force, or a
-- delete.  If a change with an earlier time is merged afterwards, its version ends at this row's
-- effective_at.
CREATE TABLE late_arrival_internal.sighting (
  dimension_id integer,
  natural_key jsonb,
  -- A time without a zone is kept as if it were UTC.
  effective_at timestamptz,
  is_deleted boolean NOT NULL,
  PRIMARY KEY (dimension_id, natural_key, effective_at)
);

CREATE FUNCTION late_arrival_internal.resolve_fact() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_resolve_fact' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.lock_members() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_lock_members' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.admit_member() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_admit_member' LANGUAGE c;
CREATE FUNCTION late_arrival_internal.follow_members() RETURNS trigger
AS 'MODULE_PATHNAME', 'late_arrival_follow_members' LANGUAGE c;

CREATE FUNCTION late_arrival_internal.is_replicating() RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_is_replicating' LANGUAGE c STABLE;

CREATE FUNCTION late_arrival.track_dimension(
  dimension regclass, natural_key text[], surrogate_key text = NULL, inferred text = 'is_inferred',
  unknown jsonb = '{}', valid_from text = NULL, valid_to text = NULL, is_current text = NULL,
  overwrite text[] = '{}', inclusive_end boolean = false)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_track_dimension' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.track_dimension IS
  'describes a dimension table, so that facts can be linked to it';

CREATE FUNCTION late_arrival.untrack_dimension(dimension regclass)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_untrack_dimension' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.untrack_dimension IS 'forgets a dimension that no source links';

CREATE FUNCTION late_arrival.link(
  source regclass, dimension regclass, natural_key text[], surrogate_key text = NULL)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_link' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.link IS
  'gives each fact a member of the dimension, a placeholder if need be, and its surrogate key';

CREATE FUNCTION late_arrival.unlink(source regclass, dimension regclass)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_unlink' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.unlink IS 'removes every link from a source to a dimension';

CREATE FUNCTION late_arrival.merge_dimension(
  dimension regclass, changes regclass, effective_at text = NULL, deleted text = NULL)
RETURNS TABLE (inserted bigint, resolved bigint, updated bigint, unchanged bigint,
               facts_repointed bigint)
AS 'MODULE_PATHNAME', 'late_arrival_merge_dimension' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION late_arrival.merge_dimension IS
  'applies changes to a dimension, in whatever order they took effect';

CREATE VIEW late_arrival.dimensions WITH (security_barrier) AS
SELECT t.relation AS dimension, d.natural_key, d.surrogate_key, d.inferred, d.unknown,
       d.valid_from, d.valid_to, d.is_current, d.overwrite, i.dimension_id IS NOT NULL AS inclusive_end
FROM late_arrival_internal.dimension d
LEFT JOIN late_arrival_internal.inclusive_end i USING (dimension_id)
JOIN late_arrival_internal.readable_table t ON t.table_id = d.dimension_id;
COMMENT ON VIEW late_arrival.dimensions IS 'tracked dimensions and their configuration';

CREATE VIEW late_arrival.links WITH (security_barrier) AS
SELECT s.relation AS source, d.relation AS dimension, l.natural_key, l.surrogate_key
FROM late_arrival_internal.link l
JOIN late_arrival_internal.readable_table s ON s.table_id = l.source_id
JOIN late_arrival_internal.readable_table d ON d.table_id = l.dimension_id;
COMMENT ON VIEW late_arrival.links IS 'which columns of a source refer to which dimension';

CREATE VIEW late_arrival.inferred_members WITH (security_barrier) AS
SELECT t.relation AS dimension, m.natural_key, m.inferred_at, m.resolved_at
FROM late_arrival_internal.inferred_member m
JOIN late_arrival_internal.readable_table t ON t.table_id = m.dimension_id;
COMMENT ON VIEW late_arrival.inferred_members IS
  'placeholders: since when each has waited, and when its real row came';
