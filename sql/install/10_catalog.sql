
-- Catalog ---------------------------------------------------------------------------------------

CREATE SEQUENCE late_arrival_internal.table_id_seq AS integer;

-- Sources, marts and their partitions.  Event triggers keep the names current.
CREATE TABLE late_arrival_internal.known_table (
  table_id integer PRIMARY KEY DEFAULT nextval('late_arrival_internal.table_id_seq'),
  schema_name text COLLATE "C" NOT NULL,
  table_name text COLLATE "C" NOT NULL,
  dropped boolean NOT NULL DEFAULT false,
  -- The name at the last set-up call, which a replacement inherits by.  NULL for a partition.
  declared_schema text COLLATE "C",
  declared_name text COLLATE "C",
  -- Who may read and inherit the history once the table is gone.
  owner_name text COLLATE "C" NOT NULL
);
CREATE INDEX ON late_arrival_internal.known_table (table_name);
CREATE INDEX ON late_arrival_internal.known_table (declared_name);

-- A table whose writes are captured.  Without a business date, it is only joined by some mart.
CREATE TABLE late_arrival_internal.source (
  source_id integer PRIMARY KEY,
  business_date text,
  arrived_at text,
  modified_at text,
  late_after integer NOT NULL,
  time_zone text NOT NULL,
  class_column text,
  lag_column text,
  -- In microseconds.  With an overlap, the table is polled and has no triggers.
  overlap bigint,
  full_scan_every bigint
);

-- The partitions of a source or mart when last seen, with the business dates that each can hold.
CREATE TABLE late_arrival_internal.partition (
  root_id integer,
  partition_id integer,
  first_day date NOT NULL,
  last_day date NOT NULL,
  has_undated boolean NOT NULL,
  PRIMARY KEY (root_id, partition_id)
);

CREATE TABLE late_arrival_internal.mart (
  mart_id integer PRIMARY KEY,
  -- The view mart_<mart_id>_<name> is what runs.  This is its text, for when a table is replaced.
  query text NOT NULL,
  date_column text,
  grain text[] NOT NULL,
  every interval,
  refreshed_column text,
  time_zone text NOT NULL
);

-- What a mart's query stood for when it was last read: see src/catalog/bindings.hpp.  The last four
-- arrays have an element for each table or view that it uses.
CREATE TABLE late_arrival_internal.binding (
  mart_id integer PRIMARY KEY,
  meaning text,
  outputs text[] NOT NULL,
  columns text[] NOT NULL,
  column_types oid[] NOT NULL,
  problem text,
  relations oid[] NOT NULL,
  schemas text[] NOT NULL,
  names text[] NOT NULL,
  owners oid[] NOT NULL
);

-- A mart's query as create_mart was last given it: see src/catalog/given_queries.hpp.
CREATE TABLE late_arrival_internal.given_query (
  mart_id integer PRIMARY KEY,
  query text NOT NULL,
  search_path text NOT NULL
);

-- The query that a mart runs while some of its views are away: see src/catalog/stand_ins.hpp.
CREATE TABLE late_arrival_internal.stand_in (
  mart_id integer PRIMARY KEY,
  query text NOT NULL,
  awaited text[] NOT NULL
);

-- For a source or a mart whose date column holds integers of another kind than 20240312.
CREATE TABLE late_arrival_internal.date_encoding (table_id integer PRIMARY KEY, encoding text NOT NULL);

-- For the marts and sources that were given those arguments.
CREATE TABLE late_arrival_internal.mart_timeout (mart_id integer PRIMARY KEY, timeout interval NOT NULL);
CREATE TABLE late_arrival_internal.write_interval (
  source_id integer PRIMARY KEY,
  expect_every interval NOT NULL
);

-- For a mart whose query uses current_date: the day that its last run took for that.
CREATE TABLE late_arrival_internal.mart_day (mart_id integer PRIMARY KEY, today date NOT NULL);

-- What makes a mart's dates final.  The row outlives the mart, as its audit does.
CREATE TABLE late_arrival_internal.policy (
  mart_id integer PRIMARY KEY,
  horizon integer,
  past_horizon text NOT NULL,
  publish text NOT NULL,
  expected_scopes integer NOT NULL,
  -- As create_mart was last given it.  Repeating that call does not undo a reopening.
  declared_close date,
  closed_through date NOT NULL,
  aged_through date NOT NULL,
  reopened_from date[] NOT NULL,
  reopened_on date[] NOT NULL,
  -- How long one of the mart's dates lasts, if create_mart was told.
  period interval,
  -- The days before closed_through, and before aged_through, that were reopened.
  not_closed datemultirange NOT NULL DEFAULT '{}',
  not_aged datemultirange NOT NULL DEFAULT '{}',
  -- The last day of each reopening.  Those of version 0.1.0 have none.
  reopened_to date[] NOT NULL DEFAULT '{}'
);

-- Rows before the date may be purged.
CREATE TABLE late_arrival_internal.retention (
  source_id integer PRIMARY KEY,
  retired_before date NOT NULL
);

-- The tables that a consumer reads.
CREATE TABLE late_arrival_internal.subscription (
  consumer_id integer,
  source_id integer,
  PRIMARY KEY (consumer_id, source_id)
);
CREATE INDEX ON late_arrival_internal.subscription (source_id);

-- How far a mart has got.  Only the holder of the mart's lock writes its row.
CREATE TABLE late_arrival_internal.consumer (
  consumer_id integer PRIMARY KEY,
  acknowledged int8multirange NOT NULL DEFAULT '{}',
  last_run_at timestamptz,
  failures integer NOT NULL DEFAULT 0,
  retry_at timestamptz,
  last_error text
);

-- When a worker began to run a mart, or to pull a feed into a table.  NULL once it has finished.
-- "feed" is a hash of the feed's name, or 0.  src/catalog/attempts.hpp says what it is for.
CREATE TABLE late_arrival_internal.attempt (
  table_id integer,
  feed bigint,
  began_at timestamptz,
  PRIMARY KEY (table_id, feed)
) WITH (fillfactor = 50);

-- A caller of claim_dates.  Its id comes from the tables' sequence, and has rows in "consumer" and
-- "subscription" too.
CREATE TABLE late_arrival_internal.claimant (
  consumer_id integer PRIMARY KEY,
  source_id integer NOT NULL,
  name text NOT NULL,
  owner_name text NOT NULL,
  -- Every date that it was ever given, since it may hold rows of a date that the source has lost.
  given datemultirange NOT NULL DEFAULT '{}',
  given_undated boolean NOT NULL DEFAULT false,
  UNIQUE (source_id, name)
);

-- A role's OID, which a dump writes as its name.  src/catalog/owners.hpp says why.
CREATE TYPE late_arrival_internal.role_ref;
CREATE FUNCTION late_arrival_internal.role_ref_in(cstring) RETURNS late_arrival_internal.role_ref
AS 'MODULE_PATHNAME', 'late_arrival_role_ref_in' LANGUAGE c STABLE STRICT;
CREATE FUNCTION late_arrival_internal.role_ref_out(late_arrival_internal.role_ref) RETURNS cstring
AS 'MODULE_PATHNAME', 'late_arrival_role_ref_out' LANGUAGE c STABLE STRICT;
CREATE TYPE late_arrival_internal.role_ref (
  INPUT = late_arrival_internal.role_ref_in, OUTPUT = late_arrival_internal.role_ref_out, LIKE = oid);
CREATE CAST (late_arrival_internal.role_ref AS oid) WITHOUT FUNCTION;
CREATE CAST (oid AS late_arrival_internal.role_ref) WITHOUT FUNCTION;

-- For rows of known_table and of claimant.
CREATE TABLE late_arrival_internal.owner_role (
  owned_id integer PRIMARY KEY,
  role late_arrival_internal.role_ref NOT NULL
);

-- The roles whose members decide about a mart's final figures, in place of its owner.
CREATE TABLE late_arrival_internal.approver (
  mart_id integer NOT NULL,
  role late_arrival_internal.role_ref NOT NULL
);

-- The role that tracked a table which it does not own.
CREATE TABLE late_arrival_internal.tracker (
  source_id integer PRIMARY KEY,
  role late_arrival_internal.role_ref NOT NULL
);

CREATE VIEW late_arrival_internal.recorded_owner AS
SELECT named.id AS owned_id,
       coalesce((SELECT r.oid FROM late_arrival_internal.owner_role o
                 JOIN pg_roles r ON r.oid = o.role::oid WHERE o.owned_id = named.id),
                to_regrole(quote_ident(named.owner_name))::oid) AS owner_oid
FROM (SELECT table_id, owner_name FROM late_arrival_internal.known_table
      WHERE declared_name IS NOT NULL
      UNION ALL
      SELECT consumer_id, owner_name COLLATE "C" FROM late_arrival_internal.claimant
     ) AS named (id, owner_name);

-- The version that wrote the rows of these tables.  A dump carries it, and one of 0.1.0 has none.
CREATE TABLE late_arrival_internal.data_version (version text NOT NULL);

-- Has a row once the extension is in use.  pg_dump leaves the row behind, which is how a restored
-- database knows that it is paused.
CREATE TABLE late_arrival_internal.activation (activated_at timestamptz NOT NULL);

CREATE VIEW late_arrival_internal.located_table AS
SELECT k.*, c.oid AS table_oid, c.relnamespace AS schema_oid, c.relowner AS owner_oid
FROM late_arrival_internal.known_table k
LEFT JOIN (pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace)
  ON c.relname = k.table_name::name AND n.nspname = k.schema_name::name AND NOT k.dropped;

-- The tables of which the current role may see every row.  Each view of the interface is, or reads,
-- a security barrier over a join with this one.
CREATE VIEW late_arrival_internal.readable_table AS
SELECT t.table_id, t.table_oid::regclass AS relation, t.schema_name, t.table_name, t.owner_oid
FROM late_arrival_internal.located_table t
WHERE CASE
  WHEN t.table_oid IS NOT NULL THEN
    has_schema_privilege(t.schema_oid, 'USAGE') AND has_table_privilege(t.table_oid, 'SELECT')
    AND NOT row_security_active(t.table_oid)
  ELSE pg_has_role('pg_read_all_data', 'USAGE')
    OR pg_has_role((SELECT o.owner_oid FROM late_arrival_internal.recorded_owner o
                    WHERE o.owned_id = t.table_id), 'USAGE')
  END;
