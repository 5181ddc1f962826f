-- Feeds and snapshots ---------------------------------------------------------------------------

-- The origin is kept by name alone: it may be a view or belong to someone else, and is often
-- dropped and made again.  Event triggers keep the names current.
CREATE TABLE late_arrival_internal.feed (
  feed text COLLATE "C" PRIMARY KEY,
  target_id integer NOT NULL,
  origin_schema text COLLATE "C" NOT NULL,
  origin_name text COLLATE "C" NOT NULL,
  -- The origin's name at create_feed.  The feed goes back to it if the origin is renamed and then
  -- dropped, as in a swap.
  declared_schema text COLLATE "C" NOT NULL,
  declared_name text COLLATE "C" NOT NULL,
  modified_at text NOT NULL,
  voided text,
  key text[] NOT NULL,
  -- The target's columns that the origin had at create_feed, and must go on having.
  columns text[] NOT NULL,
  overlap interval NOT NULL,
  time_zone text NOT NULL,
  every interval,
  watermark timestamptz,
  last_run_at timestamptz,
  last_run_by text,
  records_loaded bigint,
  -- How many rows without a modification time the last pull read.
  untimed_rows bigint NOT NULL DEFAULT 0,
  failures integer NOT NULL DEFAULT 0,
  retry_at timestamptz,
  last_error text,
  sequence text,
  -- Whether a NULL in a change leaves the target's value.
  is_partial boolean NOT NULL DEFAULT false,
  date_order text
);

-- Every load updates its target's row, which makes loads take turns.
CREATE TABLE late_arrival_internal.load_target (
  target_id integer PRIMARY KEY,
  snapshot_taken_at timestamptz
);

-- The newest version of a key, where the target cannot show it: the row was voided, the target does
-- not keep the modification time, or the feed has a sequence or partial changes.  All the feeds of
-- a target share these rows.
CREATE TABLE late_arrival_internal.row_version (
  target_id integer,
  key text COLLATE "C",
  version timestamptz NOT NULL,
  -- The change's position, in a form that sorts by its bytes: see src/feed/sequence.hpp.
  sequence text COLLATE "C" NOT NULL DEFAULT '',
  -- For a partial change: the columns that it did not set, and the version that last set each.
  -- NULL if it was loaded as a whole row.
  older_columns text[],
  older_versions timestamptz[],
  older_sequences text[],
  PRIMARY KEY (target_id, key)
);

CREATE FUNCTION late_arrival.create_feed(
  feed text, origin regclass, target regclass, modified_at text, key text[] = NULL,
  voided text = NULL, overlap interval = '5 minutes', time_zone text = 'UTC', every interval = NULL,
  sequence text = NULL, nulls text = 'set', date_order text = NULL)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_create_feed' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.create_feed IS
  'describes how rows come from a table, view or foreign table, by their modification time';

CREATE FUNCTION late_arrival.pull(feed text)
RETURNS TABLE (inserted bigint, updated bigint, deleted bigint, unchanged bigint,
               watermark timestamptz)
AS 'MODULE_PATHNAME', 'late_arrival_pull' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION late_arrival.pull IS 'loads what a feed''s origin has changed since its watermark';

CREATE FUNCTION late_arrival.set_watermark(feed text, watermark timestamptz)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_set_watermark' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.set_watermark IS
  'says where a feed''s next pull begins; NULL reads the whole origin';

CREATE FUNCTION late_arrival.drop_feed(feed text)
RETURNS void AS 'MODULE_PATHNAME', 'late_arrival_drop_feed' LANGUAGE c;
COMMENT ON FUNCTION late_arrival.drop_feed IS 'forgets a feed, and leaves the rows that it loaded';

CREATE FUNCTION late_arrival.apply_snapshot(
  target regclass, snapshot regclass, key text[] = NULL, taken_at timestamptz = now(),
  on_missing text = 'delete', voided text = NULL, max_missing numeric = 0.1,
  from_date date = NULL, to_date date = NULL, date_order text = NULL)
RETURNS TABLE (inserted bigint, late bigint, updated bigint, deleted bigint, unchanged bigint)
AS 'MODULE_PATHNAME', 'late_arrival_apply_snapshot' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION late_arrival.apply_snapshot IS
  'makes a table match a full export, writing only the rows that differ';

-- An error can quote the origin's rows, so only the target's owner sees it.
CREATE VIEW late_arrival.watermarks WITH (security_barrier) AS
SELECT f.feed, f.watermark, f.last_run_at, f.last_run_by, f.records_loaded,
       (SELECT c.oid::regclass
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relname = f.origin_name::name AND n.nspname = f.origin_schema::name) AS origin,
       t.relation AS target, f.modified_at, f.key, f.voided, f.overlap, f.time_zone, f.every,
       f.failures, f.retry_at,
       CASE WHEN t.relation IS NULL OR pg_has_role(t.owner_oid, 'USAGE') THEN f.last_error END
         AS last_error,
       f.sequence, CASE WHEN f.is_partial THEN 'keep' ELSE 'set' END AS nulls, f.date_order
FROM late_arrival_internal.feed f
JOIN late_arrival_internal.readable_table t ON t.table_id = f.target_id;
COMMENT ON VIEW late_arrival.watermarks IS
  'feeds: how far each has got, its configuration, and why it is failing';

