# Two dbt threads make the same set-up call at once. The second waits if the call changes something,
# and neither fails.
setup
{
  CREATE TABLE sales (sold_on date, amount int);
  CREATE PROCEDURE track(expect_every interval) LANGUAGE sql AS $$
    SELECT late_arrival.track('sales', 'sold_on', expect_every => expect_every) $$;
  CREATE PROCEDURE define(timeout interval) LANGUAGE sql AS $$
    SELECT late_arrival.create_mart('daily', 'SELECT sold_on, sum(amount) FROM sales GROUP BY 1',
                                    every => NULL, timeout => timeout) $$;
  SET client_min_messages = warning;
  CALL track(NULL);
  CALL define(NULL);
}
teardown
{
  DROP PROCEDURE track, define;
  DROP TABLE daily, sales CASCADE;
}

session one
step begin { BEGIN; }
step track1 { CALL track('1 day'); }
step define1 { CALL define('1 day'); }
step commit { COMMIT; }

session two
step track2 { CALL track('1 day'); }
step define2 { CALL define('1 day'); }
step show
{
  SELECT expect_every, timeout FROM late_arrival.sources, late_arrival.marts
  WHERE (source, mart) = ('sales'::regclass, 'daily'::regclass);
}

permutation begin track1 track2 commit show
permutation begin define1 define2 commit show
permutation track1 define1 begin track1 define1 track2 define2 commit show
