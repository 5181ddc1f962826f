-- An older version never overwrites a newer one, and clock changes lose nothing.
CREATE SCHEMA feed_versions;
SET search_path = feed_versions, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned

-- The origin is emptied between batches, so only the target's side can know what is newer.
CREATE TABLE inbox (id integer, note text, changed timestamptz, gone boolean);
CREATE TABLE timed (id integer PRIMARY KEY, note text, changed timestamptz);
CREATE TABLE coarse (id integer PRIMARY KEY, note text, changed date);
CREATE TABLE untimed (id integer PRIMARY KEY, note text);
CREATE VIEW targets AS SELECT unnest('{timed, coarse, untimed}'::text[]) AS name;
CREATE VIEW loaded AS
SELECT tableoid::regclass::text AS name, id, note FROM timed
UNION ALL SELECT tableoid::regclass::text, id, note FROM coarse
UNION ALL SELECT tableoid::regclass::text, id, note FROM untimed;
CREATE VIEW outcome AS
SELECT name, string_agg(id || note, ' ' ORDER BY id) FROM loaded GROUP BY 1 ORDER BY 1;
SELECT count(create_feed(name, 'inbox', name::regclass, 'changed', voided => 'gone')) FROM targets;

INSERT INTO inbox VALUES (1, 'new', '2024-03-01 10:02', false), (2, 'new', '2024-03-01 10:02', false),
                         (3, NULL, '2024-03-01 10:02', true), (4, NULL, '2024-03-01 10:02', true);
SELECT name, p.* FROM targets, pull(name) p;
TRUNCATE inbox;
-- An older row, an older void, a row older than its void, and one newer than its void.
INSERT INTO inbox VALUES (1, 'old', '2024-03-01 10:01', false), (2, NULL, '2024-03-01 10:01', true),
                         (3, 'old', '2024-03-01 10:01', false), (4, 'back', '2024-03-01 10:03', false);
SELECT name, p.* FROM targets, pull(name) p;
TABLE outcome;

-- Nor does a replay of old rows, long after, by this feed or another.
TRUNCATE inbox;
INSERT INTO inbox SELECT id, 'old', '2020-01-01' FROM generate_series(1, 4) id;
SELECT count(set_watermark(name, NULL)) FROM targets;
SELECT name, p.* FROM targets, pull(name) p;
SELECT create_feed('second', 'inbox', 'untimed', 'changed') \gset
SELECT * FROM pull('second');
TABLE outcome;

-- A row that was in the target before the feed counts too.
INSERT INTO timed VALUES (5, 'mine', '2024-06-01');
INSERT INTO inbox VALUES (5, 'old', '2024-05-01');
SELECT * FROM pull('timed');

-- In New York, 01:00 to 02:00 came twice on 3 November 2024, and 02:00 to 03:00 never on 10 March.
CREATE TABLE till (id integer, note text, changed timestamp);
CREATE TABLE receipts (id integer PRIMARY KEY, note text, changed timestamptz);
SELECT create_feed('till', 'till', 'receipts', 'changed', time_zone => 'America/New_York') \gset
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = German;
INSERT INTO till VALUES (1, 'a', '2024-03-10 03:01');
SELECT inserted, watermark = '2024-03-10 07:01Z' AS is_right FROM pull('till');
SET TimeZone = 'UTC';
SET DateStyle = ISO;
INSERT INTO till VALUES (2, 'a', '2024-03-10 01:58');
SELECT * FROM pull('till');

INSERT INTO till VALUES (3, 'first', '2024-11-03 01:58');
SELECT * FROM pull('till');
INSERT INTO till VALUES (3, 'second', '2024-11-03 01:10'), (4, 'a', '2024-11-03 01:00');
SELECT * FROM pull('till');
INSERT INTO till VALUES (5, 'a', '2024-11-03 02:01');
SELECT * FROM pull('till');
SELECT * FROM pull('till');
TABLE receipts ORDER BY 1;

-- With a date, the whole of the watermark's day is read again.
CREATE TABLE daily (id integer, note text, changed date);
SELECT create_feed('second', 'daily', 'untimed', 'changed', overlap => '0') \gset
INSERT INTO daily VALUES (7, 'a', '2024-03-01'), (8, 'a', '2024-03-02');
SELECT * FROM pull('second');
UPDATE daily SET note = 'b';
SELECT * FROM pull('second');

SELECT count(drop_feed(name)) FROM (TABLE targets UNION VALUES ('second'), ('till')) feeds;

DROP SCHEMA feed_versions CASCADE;
