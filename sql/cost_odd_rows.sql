-- A delta is right for rows that are stored or written in unusual ways.
\set test cost_odd_rows
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

CREATE TYPE place AS (x integer, y text);
CREATE TABLE letters (id integer, sent_on date, pages integer, origin place, body text);
ALTER TABLE letters ALTER body SET STORAGE EXTERNAL;
INSERT INTO letters
SELECT n, '2024-03-01', n, (n % 2, NULL)::place, repeat((n % 3)::text, 10000) FROM generate_series(1, 9) n;
ALTER TABLE letters ADD stamps integer DEFAULT 7;
SELECT track('letters', 'sent_on') \gset
CALL make('by_body', 'SELECT body, sum(pages) FROM letters GROUP BY 1');
CALL make('by_stamps', 'SELECT sent_on, stamps, count(*) FROM letters GROUP BY 1, 2');
CALL make('each_letter', 'SELECT id, pages, origin, body FROM letters', '{id}');
CALL make('by_origin', 'SELECT (origin).x, sum(length(body)) FROM each_letter GROUP BY 1');

-- The old rows took "stamps" from a default that was not stored in them.  Their out-of-line bodies
-- are vacuumed away before the run.
DELETE FROM letters WHERE id = 1;
UPDATE letters SET pages = 0, stamps = 8 WHERE id = 2;
UPDATE letters SET body = body || '.' WHERE id = 3;
VACUUM FULL letters;
SELECT * FROM run(kept => 100);

-- Rows move between the dates infinity, -infinity and NULL.
INSERT INTO letters (id, sent_on) VALUES (10, 'infinity'), (11, '-infinity'), (12, NULL);
SELECT * FROM run(kept => 100);
UPDATE letters SET sent_on = ('{-infinity,NULL,NULL}'::date[])[id - 9] WHERE id >= 10;
SELECT * FROM run(kept => 100);

-- One statement deletes, updates and inserts.
WITH gone AS (DELETE FROM letters WHERE id IN (4, 5) RETURNING *),
     moved AS (UPDATE letters SET sent_on = '2024-03-02' WHERE id = 6)
INSERT INTO letters SELECT * FROM gone WHERE id = 4;
SELECT * FROM run(kept => 100);

-- A trigger writes to the table during a statement, and undoes every second write.
CREATE FUNCTION reply() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO letters VALUES (new.id + 100, new.sent_on, 1);
  PERFORM 1 / (new.id % 2);
  RETURN new;
EXCEPTION WHEN division_by_zero THEN
  RETURN new;
END $$;
CREATE TRIGGER reply BEFORE INSERT ON letters FOR EACH ROW WHEN (new.id < 100) EXECUTE FUNCTION reply();
INSERT INTO letters SELECT n, '2024-03-01', 1 FROM generate_series(21, 24) n;
SELECT * FROM run(kept => 100);

DROP SCHEMA :test CASCADE;
