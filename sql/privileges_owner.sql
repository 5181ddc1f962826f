-- A mart's owner gains nothing when a superuser works on the mart.
\set VERBOSITY terse
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS late_arrival;
CREATE ROLE regress_analyst;
CREATE SCHEMA privileges_owner AUTHORIZATION regress_analyst;
SET search_path = privileges_owner;
CREATE TABLE rates (rate int);
INSERT INTO rates VALUES (2);
GRANT SELECT, TRIGGER ON rates TO regress_analyst;

-- Every place where the owner can put code calls this.
SET ROLE regress_analyst;
CREATE FUNCTION as_owner(place text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
  IF current_user <> 'regress_analyst' THEN
    RAISE WARNING 'the % ran as another role', place;
  END IF;
  RETURN true;
END $$;
CREATE FUNCTION checked(value bigint, place text) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS
  $$ BEGIN PERFORM privileges_owner.as_owner(place); RETURN value; END $$;
CREATE DOMAIN money_amount AS bigint CHECK (checked(VALUE, 'domain') IS NOT DISTINCT FROM VALUE);
CREATE TYPE channel AS ENUM ('web', 'shop');
CREATE FUNCTION channel_json(value channel) RETURNS json IMMUTABLE LANGUAGE plpgsql AS
  $$ BEGIN PERFORM privileges_owner.as_owner('cast'); RETURN to_json(value::text); END $$;
CREATE CAST (channel AS json) WITH FUNCTION channel_json;
CREATE FUNCTION on_write() RETURNS trigger LANGUAGE plpgsql AS
  $$ BEGIN PERFORM privileges_owner.as_owner('trigger'); RETURN NEW; END $$;

CREATE TABLE sales (sold_on date, channel channel, amount int);
CREATE INDEX ON sales (sold_on) WHERE amount > checked(0, 'index on the source');
SELECT late_arrival.track('sales', 'sold_on');
SELECT late_arrival.create_mart('daily', $$
  SELECT sold_on, channel, sum(checked(amount, 'query') * rate)::money_amount AS revenue,
         ARRAY[max(channel)] AS channels
  FROM sales, rates WHERE as_owner('constant') GROUP BY 1, 2 $$);
CREATE INDEX ON daily (checked(revenue, 'index on the mart'));
ALTER TABLE daily ADD CHECK (checked(revenue, 'constraint') > 0);
CREATE TRIGGER before_write BEFORE INSERT OR UPDATE ON daily FOR EACH ROW EXECUTE FUNCTION on_write();
CREATE TRIGGER after_write AFTER INSERT OR UPDATE OR DELETE ON daily EXECUTE FUNCTION on_write();
INSERT INTO sales VALUES ('2024-03-12', 'web', 10), ('2024-03-13', 'shop', 1);

-- Only the first of these warns.
RESET ROLE;
SELECT as_owner('direct call');
SELECT state, pending_dates FROM late_arrival.marts WHERE mart = 'daily'::regclass;
SELECT inserted FROM late_arrival.reconcile('daily');
UPDATE rates SET rate = 3;
SELECT count(*) FROM late_arrival.pending WHERE mart = 'daily'::regclass;
SELECT sum(revenue) FROM late_arrival.live(NULL::daily);
SELECT updated FROM late_arrival.reconcile('daily');
SELECT count(*) FROM late_arrival.verify('daily');
SELECT late_arrival.create_mart('daily', query, every => NULL)
FROM late_arrival.marts WHERE mart = 'daily'::regclass;

-- verify runs the owner's code as the owner also when it has a difference to show.  To make one,
-- the mart is set to treat every mark as already applied.
UPDATE late_arrival_internal.consumer SET acknowledged = '{(,)}'
WHERE consumer_id = (SELECT table_id FROM late_arrival_internal.located_table
                     WHERE table_oid = 'daily'::regclass);
UPDATE rates SET rate = 4;
SELECT count(*) FROM late_arrival.verify('daily');
UPDATE late_arrival_internal.consumer SET acknowledged = '{}' WHERE acknowledged = '{(,)}';

-- The owner's code cannot leave the owner's role, or leave anything behind in the connection.
CREATE FUNCTION on_run(command text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('CREATE OR REPLACE FUNCTION on_write() RETURNS trigger LANGUAGE plpgsql AS %L',
                 format('BEGIN %s; RETURN NEW; END', command));
END $$;
SELECT on_run('RESET ROLE');
SELECT updated FROM late_arrival.reconcile('daily');
SELECT on_run('SET SESSION AUTHORIZATION DEFAULT');
SELECT updated FROM late_arrival.reconcile('daily');
SELECT on_run('CREATE TEMP TABLE pg_class ()');
SELECT updated FROM late_arrival.reconcile('daily');
SELECT on_run('DELETE FROM late_arrival_internal.journal');
SELECT updated FROM late_arrival.reconcile('daily');
SELECT on_run('SET search_path = public; SET work_mem = 777');
SELECT updated FROM late_arrival.reconcile('daily');
SELECT current_setting('search_path') AS path, current_setting('work_mem') = '777kB' AS leaked;

-- A deferred trigger would fire at commit, as the caller.
SELECT on_run('NULL');
CREATE CONSTRAINT TRIGGER at_commit AFTER UPDATE ON daily INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION on_write();
UPDATE rates SET rate = 5;
SELECT updated FROM late_arrival.reconcile('daily');
DROP TRIGGER at_commit ON daily;

-- The owner stops getting figures from a table that it may no longer read.
REVOKE SELECT ON rates FROM regress_analyst;
SELECT updated FROM late_arrival.reconcile('daily');
SELECT sum(revenue) FROM late_arrival.live(NULL::daily);
SELECT sum(revenue) FROM daily;

DROP SCHEMA privileges_owner CASCADE;
DROP ROLE regress_analyst;
