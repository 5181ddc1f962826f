
-- Journal ---------------------------------------------------------------------------------------

CREATE SEQUENCE late_arrival_internal.mark_id_seq;

-- A mark says that some dates of a table changed.  Writers only append; only tidying deletes.
CREATE TABLE late_arrival_internal.journal (
  mark_id bigint NOT NULL,
  source_id integer NOT NULL,
  -- The only consumer that the mark is for, or NULL for all.  If source_id and consumer_id are the
  -- same mart, the days are that mart's own dates, not a source's business dates.
  consumer_id integer,
  -- Both NULL for undated rows.  Either may be infinite; if both are, undated rows are meant too.
  first_day date,
  last_day date,
  row_count bigint NOT NULL,
  first_written_at timestamptz NOT NULL,
  last_written_at timestamptz NOT NULL,
  -- Set when the rows count in the arrival statistics.
  arrival_date date,
  kind text NOT NULL,
  written_by text NOT NULL,
  -- If the rows are facts that were given new surrogate keys, the dimension that caused it.
  via_id integer,
  -- For a write to a dimension under version 0.1.0, the row of member_change that lists the members.
  batch_id bigint
);
CREATE INDEX journal_source_id_idx ON late_arrival_internal.journal (source_id);

-- The marks that carry copies of the changed rows: see src/journal/copies.hpp.  "readers" and
-- the next two say who can use the copies: see Readers in src/journal/stored_marks.hpp.
CREATE TABLE late_arrival_internal.change_log (
  columns text,
  changes bytea,
  readers integer[],
  readers_ran_at timestamptz[],
  originals bigint[],
  -- In a mark that a run leaves for the marts above it, the table whose rows it counts.
  origin_id integer
) INHERITS (late_arrival_internal.journal) WITH (toast_tuple_target = 8160);
ALTER TABLE late_arrival_internal.change_log ALTER changes SET STORAGE EXTERNAL;
CREATE INDEX change_log_source_id_idx ON late_arrival_internal.change_log (source_id);

-- The arrival statistics of the marks that tidying has removed from the journal.
CREATE TABLE late_arrival_internal.arrival (
  source_id integer NOT NULL,
  business_date date,
  arrival_date date NOT NULL,
  class text NOT NULL,
  row_count bigint NOT NULL,
  UNIQUE NULLS NOT DISTINCT (source_id, business_date, arrival_date, class)
);

-- What to add to a date's present count and sums to get those that it had from arrived_on until
-- revised_on: see src/journal/revisions.hpp.  Tidying merges the entries with the same days.
CREATE TABLE late_arrival_internal.revision (
  source_id integer NOT NULL,
  business_date date NOT NULL,
  arrived_on date NOT NULL,
  revised_on date NOT NULL,
  row_count bigint NOT NULL,
  -- The part of row_count that comes from deletes, and from inserts that made up for deletes.
  deleted_count bigint NOT NULL,
  measures text[] NOT NULL,
  amounts numeric[] NOT NULL,
  -- From mark_id_seq, so that an entry that voids others can tell which came before it.
  batch_id bigint NOT NULL,
  is_folded boolean NOT NULL
);
CREATE INDEX revision_arrival_idx
ON late_arrival_internal.revision (source_id, arrived_on, deleted_count);
CREATE INDEX ON late_arrival_internal.revision (source_id, is_folded);

-- How many times tidying has removed marks of each source.  A new consumer uses this to tell
-- whether any were removed after it took its snapshot.
CREATE TABLE late_arrival_internal.tidied (source_id integer PRIMARY KEY, rounds bigint NOT NULL);

-- The time of the last write whose mark has left the journal, or else when tracking began.
CREATE TABLE late_arrival_internal.last_write (
  source_id integer PRIMARY KEY,
  written_at timestamptz NOT NULL
);

-- The late rows of a statement, in one or more parts.  src/capture/late_batch.hpp has the format.
CREATE TABLE late_arrival_internal.late_batch (
  source_id integer NOT NULL,
  batch_id bigint NOT NULL,
  processed_at timestamptz NOT NULL,
  written_by text NOT NULL,
  row_count integer NOT NULL,
  columns text NOT NULL,
  changes text NOT NULL
) WITH (toast_tuple_target = 8160);
CREATE INDEX ON late_arrival_internal.late_batch (source_id, batch_id);

-- The newest batch that a source had when its late rows were last cut down to their cap.
CREATE TABLE late_arrival_internal.capped (source_id integer PRIMARY KEY, batch_id bigint NOT NULL);

-- How far a mart has read a polled source.  Consumer 0 is the arrival statistics.
CREATE TABLE late_arrival_internal.watermark (
  source_id integer,
  consumer_id integer,
  watermark timestamptz NOT NULL,
  scanned_at timestamptz NOT NULL,
  PRIMARY KEY (source_id, consumer_id)
);

-- Counts and hashes of the polled rows that the next poll will read again because of the overlap,
-- so that it can tell whether they have changed.  Undated rows have the date -infinity.
CREATE TABLE late_arrival_internal.seen (
  source_id integer NOT NULL,
  consumer_id integer NOT NULL,
  slice timestamptz NOT NULL,
  business_date date NOT NULL,
  arrival_date date NOT NULL,
  kind text NOT NULL,
  row_count bigint NOT NULL,
  hash bigint NOT NULL
);
CREATE INDEX ON late_arrival_internal.seen (source_id, consumer_id);

CREATE FUNCTION late_arrival_internal.is_own_transaction(xid) RETURNS boolean
AS 'MODULE_PATHNAME', 'late_arrival_is_own_transaction' LANGUAGE c STABLE STRICT;

CREATE FUNCTION late_arrival_internal.touched_set()
RETURNS TABLE (source_id integer, business_date date, first_touched_at timestamptz,
               row_count bigint)
AS 'MODULE_PATHNAME', 'late_arrival_touched_set' LANGUAGE c;

CREATE VIEW late_arrival.touched WITH (security_barrier) AS
SELECT t.relation AS source, s.business_date, s.first_touched_at, s.row_count
FROM late_arrival_internal.touched_set() s
JOIN late_arrival_internal.readable_table t ON t.table_id = s.source_id;
COMMENT ON VIEW late_arrival.touched IS
  'dates written since the background worker last looked, from shared memory';
