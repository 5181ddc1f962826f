-- What a pull loads, and where it leaves the watermark.
CREATE SCHEMA feed_pull;
SET search_path = feed_pull, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned

CREATE TABLE log ("Note" text, "ID" integer, changed timestamptz, gone boolean, extra integer);
CREATE TABLE notes (id bigint PRIMARY KEY, note varchar(5) CHECK (note <> 'bad'), mine text);
SELECT create_feed('notes', 'log', 'notes', 'CHANGED', voided => 'gone') \gset
SELECT * FROM pull('notes');

-- The newest version of a key wins; of equal times, the one written last.
INSERT INTO log VALUES
  ('new', 1, '2024-03-01 10:01'), ('old', 1, '2024-03-01 10:00'),
  ('z', 2, '2024-03-01 10:01'), ('a', 2, '2024-03-01 10:01'), ('c', 3, '2024-03-01 09:00');
INSERT INTO log VALUES ('d', 4, '2024-03-01 10:00', false), (NULL, 4, '2024-03-01 10:01', true);
SELECT * FROM pull('notes');
TABLE notes ORDER BY 1;
SELECT feed, watermark, last_run_at IS NOT NULL AS ran, last_run_by = current_user AS by_me,
       records_loaded, origin, target, key
FROM watermarks WHERE feed = 'notes';

-- The overlap reads three keys again and rewrites none.
CREATE TABLE places AS SELECT id, ctid AS place FROM notes;
SELECT * FROM pull('notes');
SELECT count(*) AS rewritten FROM notes JOIN places USING (id) WHERE notes.ctid <> place;

-- A row at the watermark itself and one within the overlap are loaded; one before it is not.
UPDATE notes SET mine = 'kept' WHERE id = 2;
INSERT INTO log VALUES ('b', 2, '2024-03-01 10:01'), ('e', 5, '2024-03-01 09:56'),
                       ('f', 6, '2024-03-01 09:55:59');
INSERT INTO log VALUES (NULL, 3, '2024-03-01 10:01', true);
SELECT * FROM pull('notes');
TABLE notes ORDER BY 1;
SELECT set_watermark('notes', '2024-03-01 09:00') \gset
SELECT * FROM pull('notes');

-- The watermark goes back with a rollback and with a failure, and the retry is a clean load.
INSERT INTO log VALUES ('g', 7, '2024-03-02');
BEGIN;
SELECT * FROM pull('notes');
ROLLBACK;
INSERT INTO log VALUES ('bad', 8, '2024-03-03');
\set VERBOSITY terse
SELECT * FROM pull('notes');
UPDATE log SET "Note" = 'too long' WHERE "ID" = 8;
SELECT * FROM pull('notes');
UPDATE log SET "Note" = 'h', "ID" = NULL WHERE "ID" = 8;
SELECT * FROM pull('notes');
SELECT watermark, (SELECT count(*) FROM notes) FROM watermarks WHERE feed = 'notes';
UPDATE log SET "ID" = 8 WHERE "ID" IS NULL;
SELECT * FROM pull('notes');
CREATE TABLE clean (LIKE notes INCLUDING ALL);
SELECT create_feed('clean', 'log', 'clean', 'changed', voided => 'gone') \gset
SELECT * FROM pull('clean');
SELECT count(*) AS differences FROM notes FULL JOIN clean USING (id)
WHERE notes.note IS DISTINCT FROM clean.note;

-- A time in the future is loaded, leaves the watermark alone, and can be corrected.
TRUNCATE log;
INSERT INTO log VALUES ('soon', 9, '2999-01-01'), ('never', 10, 'infinity');
SELECT * FROM pull('notes');
UPDATE log SET "Note" = 'fixed', changed = '2024-03-04';
SELECT * FROM pull('notes');

-- Rows with no time are loaded, but not over a version that has one, and are counted once.
TRUNCATE log;
INSERT INTO log VALUES ('null', 11, NULL), ('null', 1, NULL);
SELECT * FROM pull('notes');
SELECT * FROM pull('notes');
SELECT kind, row_count FROM alerts WHERE relation = 'notes'::regclass;
SELECT id, note FROM notes ORDER BY 1;

SELECT drop_feed('notes'), drop_feed('clean') \gset
SELECT count(*) FROM watermarks WHERE feed IN ('notes', 'clean');
SELECT count(*) FROM notes;

DROP SCHEMA feed_pull CASCADE;
