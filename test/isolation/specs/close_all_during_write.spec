# close_all signs the same sales in every mart, even if a writer commits between two of its runs.

setup
{
  SET client_min_messages = warning;
  CREATE TABLE sales (sold_on date, amount integer);
  INSERT INTO sales VALUES ('2024-03-01', 1);
  DO $$ BEGIN
    PERFORM late_arrival.track('sales', 'sold_on');
    PERFORM late_arrival.create_mart('daily', 'SELECT sold_on, sum(amount) FROM sales GROUP BY 1');
    PERFORM late_arrival.create_mart('monthly', $q$
      SELECT date_trunc('month', sold_on::timestamp)::date AS month, sum(amount) FROM sales GROUP BY 1 $q$);
    PERFORM late_arrival.create_mart('above', 'SELECT sold_on, sum(sum) FROM daily GROUP BY 1');
  END $$;

  -- Whichever of the two marts runs first stops here while the gate is shut.
  CREATE FUNCTION pass_gate() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM pg_advisory_xact_lock_shared(1);
    RETURN NULL;
  END $$;
  CREATE TRIGGER gate AFTER UPDATE ON daily FOR EACH ROW EXECUTE FUNCTION pass_gate();
  CREATE TRIGGER gate AFTER UPDATE ON monthly FOR EACH ROW EXECUTE FUNCTION pass_gate();

  -- So that each mart has a row to update.
  INSERT INTO sales VALUES ('2024-03-01', 10);
}

teardown
{
  DO $$ BEGIN
    PERFORM late_arrival.drop_mart('above', forget => true);
    PERFORM late_arrival.drop_mart('monthly', forget => true);
    PERFORM late_arrival.drop_mart('daily', forget => true);
  END $$;
  DROP TABLE sales;
  DROP FUNCTION pass_gate;
}

session gate
step g_shut { BEGIN; DO $$ BEGIN PERFORM pg_advisory_xact_lock(1); END $$; }
step g_open { COMMIT; }

session writer
step w_insert { BEGIN; INSERT INTO sales VALUES ('2024-03-01', 100); }
step w_commit { COMMIT; }

session closer
step c_all { DO $$ BEGIN PERFORM late_arrival.close_all(ARRAY['above', 'daily', 'monthly']::regclass[], '2024-03-31'); END $$; }
step c_one_by_one
{
  DO $$ BEGIN
    PERFORM late_arrival.close_period(mart, '2024-03-31') FROM unnest(ARRAY['daily', 'monthly', 'above']::regclass[]) mart;
  END $$;
}

session colleague
step d_all { DO $$ BEGIN PERFORM late_arrival.close_all(ARRAY['monthly', 'daily', 'above']::regclass[], '2024-03-31'); END $$; }

session reader
step read
{
  DO $$ BEGIN PERFORM late_arrival.reconcile(); END $$;
  SELECT name, sum,
         (SELECT impact FROM late_arrival.held WHERE mart = name::regclass) AS held,
         (SELECT count(*) FROM late_arrival.closes WHERE mart = name::regclass) AS closes
  FROM (SELECT 'daily' AS name, sum FROM daily UNION ALL SELECT 'monthly', sum FROM monthly
        UNION ALL SELECT 'above', sum FROM above) marts;
}

# Committed before, the write is in every mart.
permutation w_insert w_commit c_all read

# Committed between two runs, it is in none.
permutation g_shut w_insert c_all w_commit g_open read

# Closed one by one, the marts would disagree.
permutation g_shut w_insert c_one_by_one w_commit g_open read

# A second close, of the marts in another order, waits and then has nothing to do.
permutation g_shut w_insert c_all d_all(c_all) w_commit g_open read
