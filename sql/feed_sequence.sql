-- A sequence orders the versions that have equal times.
CREATE SCHEMA feed_sequence;
SET search_path = feed_sequence, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned

CREATE TABLE log (id integer, note text, changed timestamptz DEFAULT '2024-03-12', pos bigint,
                  gone boolean, doc json);
CREATE TABLE notes (id integer PRIMARY KEY, note text, changed timestamptz);
SELECT create_feed('notes', 'log', 'notes', 'changed', sequence => 'nowhere');
SELECT create_feed('notes', 'log', 'notes', 'changed', sequence => 'doc');
SELECT create_feed('notes', 'log', 'notes', 'changed', voided => 'gone', sequence => 'POS') \gset

-- Each key's winner is stored first.  A time counts before a position, and no position comes first.
INSERT INTO log (id, note, pos, gone) VALUES
  (1, NULL, 11, true), (1, 'lost', 10, false),
  (2, 'won', 13, false), (2, 'lost', 12, false),
  (3, 'won', 16, false), (3, NULL, 15, true), (3, 'lost', 14, false),
  (4, 'won', -5, false), (4, 'lost', NULL, false), (5, 'lost', 99, false);
INSERT INTO log VALUES (5, 'won', '2024-03-12 00:01', 1);
SELECT * FROM pull('notes');
SELECT * FROM pull('notes');
SELECT id, note FROM notes ORDER BY 1;

-- The same across pulls, when the origin no longer has the winners.
TRUNCATE log;
INSERT INTO log (id, note, pos, gone) VALUES
  (1, 'lost', 9, false), (2, NULL, 12, true), (3, 'lost', NULL, false), (4, 'again', 17, false);
SELECT * FROM pull('notes');

-- Positions outlast a new name and a new type, and another feed of the target shares them.
ALTER TABLE log RENAME pos TO lsn;
ALTER TABLE log ALTER lsn TYPE numeric(20, 2);
SELECT create_feed('notes', 'log', 'notes', 'changed', voided => 'gone', sequence => 'lsn') \gset
SELECT watermark, sequence, nulls, date_order FROM watermarks WHERE feed = 'notes';
CREATE TABLE other (id integer, note text, changed timestamptz DEFAULT '2024-03-12', n integer);
SELECT create_feed('other', 'other', 'notes', 'changed', sequence => 'n') \gset
INSERT INTO other (id, note, n) VALUES (1, 'back', 12), (4, 'lost', 16);
SELECT * FROM pull('other');
SELECT * FROM pull('notes');
SELECT id, note FROM notes ORDER BY 1;

-- Another column starts afresh: its positions say nothing about the old ones.
SELECT drop_feed('other') \gset
TRUNCATE log;
ALTER TABLE log ADD step integer;
INSERT INTO log (id, note, step) VALUES (2, 'step', 1);
SELECT create_feed('notes', 'log', 'notes', 'changed', sequence => 'step') \gset
SELECT watermark FROM watermarks WHERE feed = 'notes';
SELECT * FROM pull('notes');
ALTER TABLE log DROP step;
SELECT * FROM pull('notes');
SELECT drop_feed('notes') \gset

-- A row that was in the target before the feed has the position that it shows.
CREATE TABLE copied (id integer PRIMARY KEY, note text, changed timestamptz, n integer);
INSERT INTO copied VALUES (1, 'mine', '2024-03-12', 13), (4, 'mine', '2024-03-12', 15);
SELECT create_feed('other', 'other', 'copied', 'changed', sequence => 'n') \gset
SELECT * FROM pull('other');
SELECT id, note FROM copied ORDER BY 1;
SELECT drop_feed('other') \gset

-- Each list of positions is in ascending order.  Every pair from it becomes the two versions of one
-- key.  The higher one is read first and must win: in one pull with the lower, and then when the
-- lower is pulled again alone.
CREATE FUNCTION wrong_pairs(type text, positions text[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  wrong bigint;
BEGIN
  EXECUTE format('CREATE TABLE pairs (id text, wins boolean, changed date, pos %s)', type);
  CREATE TABLE winners (id text PRIMARY KEY, wins boolean);
  EXECUTE format($q$
    INSERT INTO pairs SELECT low.n || ' ' || high.n, wins, '2024-03-12', pos::%s
    FROM unnest($1) WITH ORDINALITY low (p, n) JOIN unnest($1) WITH ORDINALITY high (p, n) ON low.n < high.n,
         LATERAL (VALUES (true, high.p), (false, low.p)) v (wins, pos)
    ORDER BY wins DESC$q$, type) USING positions;
  PERFORM create_feed('pairs', 'pairs', 'winners', 'changed', sequence => 'pos');
  PERFORM pull('pairs');
  DELETE FROM pairs WHERE wins;
  PERFORM pull('pairs');
  PERFORM drop_feed('pairs');
  wrong = (SELECT count(*) FROM pairs) - (SELECT count(*) FROM winners WHERE wins);
  DROP TABLE pairs, winners;
  RETURN wrong;
END $$;
CREATE DOMAIN place AS bigint;
SELECT type, wrong_pairs(type, positions::text[]) FROM (VALUES
  ('place', '{NULL, -9223372036854775808, -10, -9, 0, 9, 10, 9223372036854775806, 9223372036854775807}'),
  ('numeric', '{-10, -1.5, -1.25, -1, -0.5, 0, 0.05, 0.25, 0.50, 1, 1.5, 10, 1e30}'),
  ('float8', '{1e-7, 0.5, 9007199254740990, 9007199254740991, 1e20}'),
  ('pg_lsn', '{0/9, 0/A, 0/FF, 0/100, 9/FFFFFFFF, A/0, 10/0}'),
  ('text', '{1, 9, 10, 100}'),
  ('text', '{009, 00A, 019, 01A, 020, A00}'),
  ('varchar', '{bin.000001:4, bin.000001:1500, bin.000002:4, bin.000010:4}'),
  ('char(3)', '{a, b, z}'),
  ('bytea', '{"\\x0009", "\\x000a", "\\x00ff", "\\x0100"}'),
  ('uuid', '{0fffffff-0000-0000-0000-000000000000, 10000000-0000-0000-0000-00000000000a}'),
  ('timestamptz', '{1960-01-01, 2024-03-12 00:00:00.25, 2024-03-12 00:00:00.5, 2024-03-12 00:00:01}')
) v (type, positions);

DROP SCHEMA feed_sequence CASCADE;
