-- What set-up refuses, so that no load fails on it later.
\set test dimension_setup
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/dimension.sql

CREATE TABLE twice (id integer, is_inferred boolean, since date, until date);
INSERT INTO twice VALUES (1, false, '2024-03-01', '2024-03-11'), (1, false, '2024-03-10', NULL);
SELECT outcome($$track_dimension('twice', '{id}')$$);
SELECT outcome($$track_dimension('twice', '{id}', valid_from => 'since', valid_to => 'until')$$);
UPDATE twice SET until = '2024-03-10' WHERE until IS NOT NULL;
SELECT outcome($$track_dimension('twice', '{id}', valid_from => 'since', valid_to => 'until')$$);

CREATE TABLE people (person_key serial, id integer, age integer NOT NULL CHECK (age >= 0),
                     badge text UNIQUE, spare integer, doc json, born date, seen timestamp, is_inferred boolean);
SELECT outcome(format('track_dimension(%L, %s)', 'people', arguments)) FROM (VALUES
  ($$'{id}'$$),
  ($$'{id}', unknown => '{"age": "old"}'$$),
  ($$'{id}', unknown => '{"age": -1}'$$),
  ($$'{id}', unknown => '{"age": 0, "badge": "none"}'$$),
  ($$'{id}', unknown => '{"height": 0}'$$),
  ($$'{id}', unknown => '[]'$$),
  ($$'{id}', 'spare', unknown => '{"age": 0}'$$),
  ($$'{}'$$),
  ($$'{doc}'$$),
  ($$'{id}', 'id'$$),
  ($$'{id}', inferred => 'missing'$$),
  ($$'{id}', inferred => 'age'$$),
  ($$'{id}', valid_from => 'age'$$),
  ($$'{id}', valid_to => 'born'$$),
  ($$'{id}', valid_from => 'born', valid_to => 'seen'$$)) calls (arguments);
SELECT count(*) FROM dimensions WHERE dimension = 'people'::regclass;

CREATE TABLE shifts (day date, id integer, name text, person_key integer, required integer NOT NULL);
CREATE TABLE parted (id integer, is_inferred boolean) PARTITION BY HASH (id);
SELECT outcome($$link('shifts', 'people', '{id}')$$);
SELECT track('shifts', 'day') \gset
SELECT outcome($$link('shifts', 'people', '{id}')$$);
SELECT track_dimension('people', '{id}', 'person_key', inferred => NULL) \gset
SELECT outcome(call) FROM (VALUES
  ($$track_dimension('shifts', '{id}', inferred => NULL)$$),
  ($$track_dimension('parted', '{id}')$$),
  ($$link('shifts', 'people', '{id,name}')$$),
  ($$link('shifts', 'people', '{name}')$$),
  ($$link('shifts', 'people', '{id}', 'name')$$),
  ($$link('shifts', 'people', '{id}', 'id')$$),
  ($$link('shifts', 'people', '{id}', 'required')$$),
  ($$link('shifts', 'twice', '{id}', 'person_key')$$),
  ($$unlink('shifts', 'people')$$),
  ($$link('shifts', 'people', '{id}', 'person_key')$$),
  ($$untrack_dimension('people')$$),
  ($$merge_dimension('twice', 'parted', 'id')$$),
  ($$merge_dimension('twice', 'shifts', deleted => 'name')$$)) calls (call);

-- Other arguments reconfigure: the waiting facts get placeholders, whose unique text stays NULL.
INSERT INTO shifts VALUES ('2024-03-01', 1, NULL, NULL, 0), ('2024-03-01', 2, NULL, NULL, 0);
SELECT track_dimension('people', '{id}', 'person_key', unknown => '{"age": 0}') \gset
SELECT s.id, p.id, age, badge FROM shifts s JOIN people p USING (person_key) ORDER BY 1;

-- Repeating the calls writes nothing and takes no lock that blocks.
BEGIN;
SELECT track_dimension('people', '{id}', 'person_key', unknown => '{"age": 0}'),
       link('shifts', 'people', '{id}', 'person_key') \gset
SELECT pg_current_xact_id_if_assigned();
SELECT DISTINCT mode FROM pg_locks
WHERE pid = pg_backend_pid() AND (locktype = 'advisory' OR relation IN ('people'::regclass, 'shifts'::regclass))
  AND mode <> 'AccessShareLock';
COMMIT;

DROP SCHEMA :test CASCADE;
