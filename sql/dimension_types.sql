-- ALTER COLUMN TYPE on the columns that a dimension or a link uses.
\set test dimension_types
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/dimension.sql

CREATE TABLE shops (shop_key serial, id integer, name text, is_inferred boolean,
                    since date, until date, is_current boolean);
CREATE TYPE visit AS (day date, id integer, shop_key integer);
CREATE TABLE typed_visits OF visit;
CREATE TABLE visits (day date, id integer, shop_key integer, note text);
SELECT track('visits', 'day'), track('typed_visits', 'day'),
       track_dimension('shops', '{id}', 'shop_key', valid_from => 'since', valid_to => 'until',
                       is_current => 'is_current'),
       link('visits', 'shops', '{id}', 'shop_key') \gset
INSERT INTO visits VALUES ('2024-03-01', 1);
CREATE VIEW waiting AS
SELECT natural_key FROM inferred_members WHERE dimension = 'shops'::regclass AND resolved_at IS NULL
ORDER BY 1;

-- A type that set-up would refuse is refused.
ALTER TABLE visits ALTER shop_key TYPE text;
ALTER TABLE visits ALTER id TYPE text;
ALTER TABLE shops ALTER shop_key TYPE numeric;
ALTER TABLE shops ALTER is_inferred TYPE text;
ALTER TABLE shops ALTER is_current TYPE text;
ALTER TABLE shops ALTER since TYPE text;
ALTER TABLE shops ALTER since TYPE timestamp;

-- Others are followed, and so are the values that they bring.
ALTER TABLE shops ALTER since TYPE timestamp, ALTER until TYPE timestamp, ALTER name TYPE varchar;
ALTER TABLE visits ALTER shop_key TYPE bigint, ALTER note TYPE varchar;
ALTER TABLE shops ALTER shop_key TYPE bigint USING shop_key + 100;
SELECT id, shop_key FROM visits;
ALTER TABLE visits ALTER id TYPE bigint USING id + 1;
SELECT id, shop_key FROM visits;
ALTER TABLE shops ALTER id TYPE bigint USING id + 1;
SELECT id, shop_key FROM visits;
TABLE waiting;

-- A change that no event trigger reports makes writes fail.
SELECT link('typed_visits', 'shops', '{id}', 'shop_key') \gset
ALTER TYPE visit ALTER ATTRIBUTE shop_key TYPE text CASCADE;
INSERT INTO typed_visits VALUES ('2024-03-01', 2);
SELECT unlink('typed_visits', 'shops') \gset

-- The way round a refusal.
SELECT unlink('visits', 'shops') \gset
ALTER TABLE visits ALTER shop_key TYPE numeric;
ALTER TABLE shops ALTER shop_key TYPE numeric;
SELECT link('visits', 'shops', '{id}', 'shop_key') \gset
INSERT INTO visits VALUES ('2024-03-02', 3);
SELECT id, shop_key FROM visits ORDER BY 1;

DROP SCHEMA :test CASCADE;
