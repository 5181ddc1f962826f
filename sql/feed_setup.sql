-- Declaring feeds: bad arguments, privileges, renames and replacements.
CREATE SCHEMA feed_setup;
SET search_path = feed_setup, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned

CREATE TABLE log (id integer, note text, changed timestamptz, gone boolean);
CREATE VIEW recent AS TABLE log;
CREATE TABLE notes (id integer PRIMARY KEY, note text);
CREATE TABLE strict (id integer PRIMARY KEY, needed text NOT NULL);
CREATE TABLE odd (id integer PRIMARY KEY, gone date);
CREATE TABLE keyless (id integer);
CREATE TEMPORARY TABLE passing (LIKE log);
INSERT INTO log VALUES (1, 'a', '2024-03-01');

SELECT create_feed('', 'log', 'notes', 'changed');
SELECT create_feed('f', 'log', 'notes', 'note');
SELECT create_feed('f', 'log', 'notes', 'missing');
SELECT create_feed('f', 'log', 'notes', 'changed', voided => 'id');
SELECT create_feed('f', 'log', 'notes', 'changed', overlap => '-1 second');
SELECT create_feed('f', 'log', 'notes', 'changed', every => '-1 second');
SELECT create_feed('f', 'log', 'notes', 'changed', time_zone => 'Mars');
SELECT create_feed('f', 'log', 'recent', 'changed');
SELECT create_feed('f', 'log', 'log', 'changed');
SELECT create_feed('f', 'passing', 'notes', 'changed');
SELECT create_feed('f', 'log', 'keyless', 'changed');
SELECT create_feed('f', 'log', 'strict', 'changed');
SELECT create_feed('f', 'log', 'odd', 'changed');
SELECT pull('f');

-- Repeating the call writes nothing, and other arguments keep the watermark.
SELECT create_feed('f', 'recent', 'notes', 'changed') \gset
SELECT * FROM pull('f');
BEGIN;
SELECT create_feed('f', 'recent', 'notes', 'changed') \gset
SELECT pg_current_xact_id_if_assigned() IS NULL AS wrote_nothing;
COMMIT;
SELECT create_feed('f', 'recent', 'notes', 'changed', voided => 'gone', overlap => '1 hour') \gset
SELECT watermark, voided, overlap FROM watermarks WHERE feed = 'f';
SELECT set_watermark('f', 'infinity');
SELECT create_feed('g', 'log', 'notes', 'changed', key => '{note}');

-- Renames are followed.  A column that stops matching is an error, not a gap.
ALTER VIEW recent RENAME TO latest;
ALTER TABLE notes RENAME TO memos;
ALTER VIEW latest RENAME changed TO touched_at;
ALTER VIEW latest RENAME gone TO is_void;
ALTER VIEW latest RENAME id TO memo_id;
ALTER TABLE memos RENAME id TO memo_id;
ALTER TABLE memos RENAME note TO memo;
ALTER SCHEMA feed_setup RENAME TO feed_setup_moved;
SELECT origin, target, modified_at, voided, key FROM watermarks WHERE feed = 'f';
SELECT * FROM pull('f');
ALTER VIEW feed_setup_moved.latest RENAME note TO memo;
SELECT * FROM pull('f');
ALTER SCHEMA feed_setup_moved RENAME TO feed_setup;

-- An origin that is made again under its first name takes over.
DROP VIEW latest;
SELECT * FROM pull('f');
CREATE VIEW recent (memo_id, memo, touched_at, is_void) AS TABLE log;
SELECT * FROM pull('f');

-- A target that is made again is loaded from the start.
DROP TABLE memos;
SELECT * FROM pull('f');
CREATE TABLE notes (memo_id integer PRIMARY KEY, memo text);
INSERT INTO log VALUES (2, 'b', '2020-01-01');
SELECT create_feed('f', 'recent', 'notes', 'touched_at') \gset
SELECT * FROM pull('f');
-- So is one that is tracked before its feed is declared.
DROP TABLE notes;
CREATE TABLE notes (memo_id integer PRIMARY KEY, memo text, touched_at timestamptz);
SELECT track('notes', 'touched_at') \gset
SELECT create_feed('f', 'recent', 'notes', 'touched_at') \gset
SELECT * FROM pull('f');

-- A feed belongs to its target's owner, and reads as that role whoever pulls.
CREATE ROLE regress_feeder;
GRANT USAGE ON SCHEMA feed_setup TO regress_feeder;
ALTER TABLE keyless OWNER TO regress_feeder;
SET ROLE regress_feeder;
SELECT count(*) FROM watermarks WHERE feed = 'f';
SELECT pull('f');
SELECT set_watermark('f', NULL);
SELECT drop_feed('f');
SELECT create_feed('mine', 'log', 'keyless', 'changed', '{id}');
RESET ROLE;
GRANT SELECT ON log TO regress_feeder;
SET ROLE regress_feeder;
SELECT create_feed('f', 'log', 'keyless', 'changed', '{id}');
SELECT create_feed('mine', 'log', 'keyless', 'changed', '{id}') \gset
SELECT * FROM pull('mine');
SELECT feed, last_run_by FROM watermarks;
RESET ROLE;
REVOKE SELECT ON log FROM regress_feeder;
SELECT * FROM pull('mine');

SELECT drop_feed('f'), drop_feed('mine') \gset
DROP OWNED BY regress_feeder;
DROP ROLE regress_feeder;

DROP SCHEMA feed_setup CASCADE;
