
-- Subtotals -------------------------------------------------------------------------------------

-- A dump leaves out the rows of these three tables, which hold column numbers and values in the
-- server's own form.  A mart's first run after a restore works them out again.

-- The columns that writers copy for a mart.
CREATE TABLE late_arrival_internal.copy_request (
  table_id integer,
  mart_id integer,
  -- True if the columns are wanted for changed_rows(), and false if they are for computing deltas.
  is_evidence boolean,
  columns integer[] NOT NULL,
  PRIMARY KEY (table_id, mart_id, is_evidence)
);

-- What a mart's stored groups look like, or why it has none.
CREATE TABLE late_arrival_internal.group_layout (mart_id integer PRIMARY KEY, layout text NOT NULL);

-- The groups, a few dozen to a row: see src/delta/group_store.hpp.
CREATE TABLE late_arrival_internal.group_bucket (
  mart_id integer NOT NULL,
  part integer NOT NULL,
  last_place bigint NOT NULL,
  groups bytea NOT NULL
) WITH (fillfactor = 80);
CREATE INDEX group_bucket_idx ON late_arrival_internal.group_bucket (mart_id, part, last_place);

-- A variance or a standard deviation, from subtotals.
CREATE FUNCTION late_arrival_internal.spread(
  count bigint, sum numeric, sum_of_squares numeric, is_sample boolean, takes_root boolean)
RETURNS numeric AS 'MODULE_PATHNAME', 'late_arrival_spread' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

-- A dump of version 0.1.0 loads its subtotals into these two.  Nothing reads them.
CREATE TABLE late_arrival_internal.subtotal_layout (mart_id integer PRIMARY KEY, layout text NOT NULL);
CREATE TABLE late_arrival_internal.subtotal (
  mart_id integer NOT NULL,
  business_date date,
  groups text NOT NULL
) WITH (toast_tuple_target = 8160);
CREATE INDEX ON late_arrival_internal.subtotal (mart_id, business_date);
