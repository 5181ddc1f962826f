-- When nearly all facts need a surrogate key, link() rewrites the table if that is safe, and
-- otherwise runs an UPDATE.  This tests which way it takes, and that the keys are right.
\set test dimension_rewrite
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/dimension.sql

-- Members 1 to 40 have a second version from 11 March.  Facts also name 41 to 49, and NULL.
CREATE TABLE shops (shop_key serial PRIMARY KEY, id integer, is_inferred boolean, since date);
INSERT INTO shops (id, since)
SELECT id, since FROM generate_series(1, 40) id, unnest('{2024-03-03, 2024-03-11}'::date[]) since;
SELECT track_dimension('shops', '{id}', 'shop_key', valid_from => 'since') \gset
CREATE TABLE raw AS
SELECT n, date '2024-03-01' + n % 20 AS day, nullif(n / 20 % 50, 0) AS id, 1 + n % 7 AS other_id,
       NULL::integer AS shop_key, NULL::integer AS other_key
FROM generate_series(1, 3000) n;

CREATE FUNCTION key_of(member bigint, day date) RETURNS integer LANGUAGE sql AS $$
  SELECT coalesce(
    (SELECT shop_key FROM shops WHERE id = member AND since <= day ORDER BY since DESC LIMIT 1),
    (SELECT shop_key FROM shops WHERE id = member ORDER BY since LIMIT 1)) $$;
CREATE FUNCTION files() RETURNS oid[] LANGUAGE sql AS $$
  SELECT array_agg(relfilenode ORDER BY oid) FROM pg_class
  WHERE relnamespace = current_schema::regnamespace AND relname ~ '^facts' AND relkind = 'r' $$;

-- Runs the call, and says how the facts got their keys and whether those are what plain SQL gives.
CREATE FUNCTION way_of(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  before oid[] := files();
BEGIN
  EXECUTE 'SELECT ' || call;
  RETURN (SELECT format('%s, %s facts, %s wrong',
                        CASE WHEN files() = before THEN 'updated' ELSE 'rewritten' END, count(*),
                        count(*) FILTER (WHERE id IS NOT NULL AND (shop_key = key_of(id, day)) IS NOT TRUE))
          FROM facts);
END $$;
\set linking '$$link(''facts'', ''shops'', ''{id}'', ''shop_key'')$$'

-- Builds the table, runs `preparation`, links it and runs `question`.  All that is rolled back.
CREATE FUNCTION build(preparation text, question text = 'NULL', partitioning text = '')
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  way text;
  answer text;
BEGIN
  EXECUTE 'CREATE TABLE facts (LIKE raw) ' || partitioning;
  IF partitioning = '' THEN INSERT INTO facts TABLE raw; END IF;
  EXECUTE preparation;
  PERFORM track('facts', 'day');
  way := way_of($link$link('facts', 'shops', '{id}', 'shop_key')$link$);
  EXECUTE format('SELECT (%s)::text', question) INTO answer;
  RAISE sqlstate 'LA000';
EXCEPTION WHEN sqlstate 'LA000' THEN
  RETURN concat_ws(': ', way, answer);
END $$;

-- Placeholders are made, a fact with no natural key keeps what it has, and the indexes are whole.
SELECT build('UPDATE facts SET shop_key = -1 WHERE id IS NULL',
             $$waiting('shops'), (SELECT count(*) FROM facts WHERE shop_key = -1)$$);
SET enable_seqscan = off;
SET jit = off;
SELECT build('CREATE INDEX ON facts (shop_key); ALTER TABLE facts ADD PRIMARY KEY (n)',
             $$(SELECT count(*) FROM facts WHERE shop_key = key_of(7, '2024-03-11')),
               (SELECT id FROM facts WHERE n = 2999)$$);
RESET enable_seqscan;

-- Dropped columns, defaults that rows lack, long values and rows that are gone.
SELECT build($$ALTER TABLE facts DROP other_id, ADD note text, ADD seven integer DEFAULT 7;
               UPDATE facts SET note = (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 999) i)
               WHERE n <= 3;
               DELETE FROM facts WHERE n > 2900$$,
             $$SELECT (sum(seven), sum(length(note)), count(DISTINCT md5(note))) FROM facts$$);

-- Facts that have their keys are left alone, and a few that lack them are updated.
SELECT build($$DELETE FROM facts WHERE id > 40; UPDATE facts SET shop_key = key_of(id, day) WHERE n > 100$$,
             $$SELECT pg_stat_get_xact_tuples_updated('facts'::regclass) - count(*) FROM facts WHERE n > 100$$);

-- Constraints hold.
SELECT build('ALTER TABLE facts ADD CHECK (shop_key > 0)');
SELECT build('ALTER TABLE facts ADD CHECK (shop_key <> 80)');
\set VERBOSITY terse
SELECT build('CREATE UNIQUE INDEX ON facts (shop_key)');
\set VERBOSITY default
SELECT build('ALTER TABLE facts ADD FOREIGN KEY (shop_key) REFERENCES shops');
SELECT build($$CREATE TABLE allowed AS SELECT generate_series(2, 999) AS key;
               ALTER TABLE allowed ADD PRIMARY KEY (key);
               ALTER TABLE facts ADD FOREIGN KEY (shop_key) REFERENCES allowed$$);
SELECT build('ALTER TABLE facts ADD UNIQUE (n, shop_key) DEFERRABLE');

-- If a trigger, rule, generated column or foreign key depends on the key's update, UPDATE is used.
CREATE TABLE seen (n integer);
CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO seen VALUES (1); RETURN NEW; END';
\set seen '$$SELECT count(*) FROM seen$$'
SELECT build('CREATE TRIGGER see BEFORE UPDATE ON facts FOR EACH ROW EXECUTE FUNCTION see()', :seen);
SELECT build('CREATE TRIGGER see AFTER UPDATE OF shop_key ON facts EXECUTE FUNCTION see()', :seen);
SELECT build('CREATE TRIGGER see AFTER INSERT OR UPDATE OF n ON facts EXECUTE FUNCTION see()', :seen);
SELECT build('CREATE RULE see AS ON UPDATE TO facts DO ALSO INSERT INTO seen VALUES (NEW.n)', :seen);
SELECT build('ALTER TABLE facts ADD twice integer GENERATED ALWAYS AS (2 * shop_key) STORED',
             'SELECT count(*) FROM facts WHERE twice = 2 * shop_key');
SELECT build('ALTER TABLE facts ADD twice integer GENERATED ALWAYS AS (2 * n) STORED',
             'SELECT count(*) FROM facts WHERE twice = 2 * n');
SELECT build($$UPDATE facts SET shop_key = -1; ALTER TABLE facts ADD UNIQUE (n, shop_key);
               CREATE TABLE lines AS SELECT n, shop_key FROM facts;
               ALTER TABLE lines ADD FOREIGN KEY (n, shop_key) REFERENCES facts (n, shop_key) ON UPDATE CASCADE$$,
             'SELECT count(*) FROM lines WHERE shop_key > 0');
-- The key is another link's natural key.
SELECT build($$CREATE TABLE rents AS SELECT k AS shop_key, -k AS rent_key FROM generate_series(1, 999) k;
               SELECT track('facts', 'day'), track_dimension('rents', '{shop_key}', 'rent_key', inferred => NULL),
                      link('facts', 'rents', '{shop_key}', 'other_key')$$,
             'SELECT count(*) FROM facts WHERE other_key = -shop_key');
-- Making a placeholder updates facts that have been read.
SELECT build($$CREATE FUNCTION stir() RETURNS trigger LANGUAGE plpgsql AS
                 'BEGIN UPDATE facts SET other_id = 0 WHERE n % 100 = 0; RETURN NULL; END';
               CREATE TRIGGER stir AFTER INSERT ON shops EXECUTE FUNCTION stir()$$,
             'SELECT count(*) FROM facts WHERE other_id = 0');

-- Partitions, whose columns may be in another order.  If the surrogate key is the partition key,
-- the rows move.
SELECT build($$CREATE TABLE facts_2 (other_key int, shop_key int, other_id int, id int, day date, n int);
               ALTER TABLE facts ATTACH PARTITION facts_2 FOR VALUES FROM ('2024-03-08') TO (MAXVALUE);
               CREATE TABLE facts_1 PARTITION OF facts FOR VALUES FROM ('2024-03-01') TO ('2024-03-08');
               CREATE TABLE facts_0 PARTITION OF facts DEFAULT;
               CREATE INDEX ON facts (shop_key);
               INSERT INTO facts TABLE raw$$,
             'SELECT count(*) FROM facts JOIN raw USING (n, day, other_id)', 'PARTITION BY RANGE (day)');
SELECT build($$CREATE TABLE facts_1 PARTITION OF facts FOR VALUES IN (NULL);
               CREATE TABLE facts_2 PARTITION OF facts DEFAULT;
               INSERT INTO facts TABLE raw$$,
             'SELECT count(*) FROM facts_2', 'PARTITION BY LIST (shop_key)');

-- A table that is committed, has statistics and is read by a mart.
CREATE TABLE facts AS TABLE raw;
ANALYZE facts;
SELECT track('facts', 'day'), create_mart('by_shop', $$
  SELECT day, shop_key, count(*) FROM facts GROUP BY 1, 2 $$, every => NULL) \gset
SELECT way_of(:linking);
SELECT null_frac FROM pg_stats WHERE schemaname = :'test' AND tablename = 'facts' AND attname = 'shop_key';
SELECT run('by_shop');
SELECT causes -> 0 ->> 'kind', causes -> 0 ->> 'rows' FROM why_changed('by_shop', '2024-03-05', '2024-03-05')
ORDER BY run_id DESC LIMIT 1;
SELECT count(*) FROM late_rows WHERE source = 'facts'::regclass;

-- A table that replaces it inherits both links, which one rewrite serves.
SELECT link('facts', 'shops', '{other_id}', 'other_key') \gset
BEGIN;
ALTER TABLE facts RENAME TO backup;
CREATE TABLE facts AS TABLE raw;
SELECT way_of($$track('facts', 'day')$$);
COMMIT;
SELECT count(*) FROM (TABLE facts EXCEPT TABLE backup) differing;
SELECT count(*) FROM facts WHERE other_key = key_of(other_id, day);
SELECT run('by_shop');

-- A change of type that gives every fact another member.
SELECT drop_mart('by_shop') \gset
SELECT way_of($$1; ALTER TABLE facts ALTER id TYPE bigint USING 50 - id$$);

-- The rows behind a difference on a closed date are kept, which takes an UPDATE.
SELECT unlink('facts', 'shops') \gset
UPDATE facts SET shop_key = NULL;
SELECT create_mart('closed', 'SELECT day, shop_key, count(*) FROM facts GROUP BY 1, 2', every => NULL) \gset
SELECT close_period('closed', '2024-03-05') \gset
SELECT way_of(:linking);
SELECT run('closed') \gset
SELECT count(new_row) FROM changed_rows('closed', '2024-03-05', '2024-03-05');

-- More facts than one batch of look-ups, with keys that are equal but spelt apart.
CREATE TABLE prices AS SELECT id::numeric, 'v' || id AS version FROM generate_series(1, 60000) id;
CREATE TABLE quotes AS
SELECT date '2024-03-01' AS day, round(n % 70000, n % 3) AS id, NULL::text AS version
FROM generate_series(1, 110000) n;
SELECT track('quotes', 'day'), track_dimension('prices', '{id}', 'version', inferred => NULL),
       link('quotes', 'prices', '{id}', 'version') \gset
SELECT count(version), count(*) FILTER (WHERE version = 'v' || id::integer) FROM quotes;

DROP SCHEMA :test CASCADE;
