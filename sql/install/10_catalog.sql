
-- Catalog ---------------------------------------------------------------------------------------

CREATE SEQUENCE late_arrival_internal.table_id_seq AS integer;

-- Sources, marts and their partitions.  Event triggers keep the names current.
CREATE TABLE late_arrival_internal.known_table (
  table_id integer PRIMARY KEY DEFAULT nextval('late_arrival_internal.table_id_seq'),
  schema_name text COLLATE "C" NOT NULL,
  table_name text COLLATE "C" NOT NULL,
  dropped boolean NOT NULL DEFAULT false,
  -- The table's name at its last set-up call.  A new table that takes this name inherits the
  -- history.  NULL for a partition.
  declared_schema text COLLATE "C",
  declared_name text COLLATE "C",
  -- Who may read and inherit the history once the table is gone.
  owner_name text COLLATE "C" NOT NULL
);
CREATE INDEX ON late_arrival_internal.known_table (table_name);
CREATE INDEX ON late_arrival_internal.known_table (declared_name);

-- A table whose writes are captured.  If business_date is NULL, it is not tracked, but is a joined
-- table or a dimension.
CREATE TABLE late_arrival_internal.source (
  source_id integer PRIMARY KEY,
  business_date text,
  arrived_at text,
  modified_at text,
  late_after integer NOT NULL,
  time_zone text NOT NULL,
  class_column text,
  lag_column text,
  -- Both are in microseconds.  If overlap is not NULL, the table is polled and has no triggers.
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
  -- Runs use the view mart_<mart_id>_<name>.  This is the view's text, from which the view is
  -- created again when one of its tables is replaced.
  query text NOT NULL,
  date_column text,
  grain text[] NOT NULL,
  every interval,
  refreshed_column text,
  time_zone text NOT NULL
);

-- The tables, views and column types that a mart's query referred to when it was last analysed: see
-- src/catalog/bindings.hpp.  The last four arrays have an element for each table or view.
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

-- The query that a mart runs while some of its views have been dropped and not yet created again:
-- see src/catalog/stand_ins.hpp.
CREATE TABLE late_arrival_internal.stand_in (
  mart_id integer PRIMARY KEY,
  query text NOT NULL,
  awaited text[] NOT NULL
);

-- For a source or a mart whose integer dates are not in the default encoding, yyyymmdd.
CREATE TABLE late_arrival_internal.date_encoding (table_id integer PRIMARY KEY, encoding text NOT NULL);

-- The arguments "timeout" of create_mart and "expect_every" of track, where they were given.
CREATE TABLE late_arrival_internal.mart_timeout (mart_id integer PRIMARY KEY, timeout interval NOT NULL);
CREATE TABLE late_arrival_internal.write_interval (
  source_id integer PRIMARY KEY,
  expect_every interval NOT NULL
);

-- For a mart whose query uses current_date: the value of current_date in its last run.
CREATE TABLE late_arrival_internal.mart_day (mart_id integer PRIMARY KEY, today date NOT NULL);

-- What makes a mart's dates final.  The row outlives the mart, as its audit does.
CREATE TABLE late_arrival_internal.policy (
  mart_id integer PRIMARY KEY,
  horizon integer,
  past_horizon text NOT NULL,
  publish text NOT NULL,
  expected_scopes integer NOT NULL,
  -- The closed_through that create_mart was last given.  It is kept so that repeating the call does
  -- not close dates that have been reopened since.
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

-- The boundary set by retire().  The source's rows before it may be deleted.
CREATE TABLE late_arrival_internal.retention (
  source_id integer PRIMARY KEY,
  retired_before date NOT NULL
);

-- The tables that each consumer reads.  A consumer is a mart, or a caller of claim_dates.
CREATE TABLE late_arrival_internal.subscription (
  consumer_id integer,
  source_id integer,
  PRIMARY KEY (consumer_id, source_id)
);
CREATE INDEX ON late_arrival_internal.subscription (source_id);

-- Each consumer's progress: the ids of the marks that it has applied, and its failures.  Only the
-- holder of the mart's lock writes its row.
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
  -- Every date that the consumer was ever given.  When it is due all dates again, it gets these
  -- too, because its table may have rows for a date that has none left in the source.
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

-- The owning role of each row of known_table and of claimant.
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

-- The version that wrote the rows of these tables.  A dump includes it, except a dump of 0.1.0.
CREATE TABLE late_arrival_internal.data_version (version text NOT NULL);

-- Has a row once the extension is in use.  pg_dump leaves the row out, which is how a restored
-- database knows that it is paused.
CREATE TABLE late_arrival_internal.activation (activated_at timestamptz NOT NULL);

CREATE VIEW late_arrival_internal.located_table AS
SELECT k.*, c.oid AS table_oid, c.relnamespace AS schema_oid, c.relowner AS owner_oid
FROM late_arrival_internal.known_table k
LEFT JOIN (pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace)
  ON c.relname = k.table_name::name AND n.nspname = k.schema_name::name AND NOT k.dropped;

-- The tables of which the current role may see every row.  Each public view hides other tables by
-- joining to this one, behind a security barrier.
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
