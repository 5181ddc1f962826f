# dbt has replaced both tables of a mart, which reads them through two views.  Two threads now drop
# the old tables with CASCADE, and both drops reach those views.
#
# The mart has already left the old tickets, so dropping them does not lock the mart.  The other
# drop first moves the mart to the new booths, and looks at the upper view on the way.  If it kept
# its lock on that view, each drop would wait for the other.

setup
{
  CREATE TABLE tickets AS SELECT date '2024-03-12' AS day, 1 AS booth, 10 AS amount;
  CREATE TABLE booths AS SELECT 1 AS booth, 2 AS rate;
  CREATE VIEW priced AS SELECT * FROM tickets JOIN booths USING (booth);
  CREATE VIEW paid AS SELECT * FROM priced WHERE amount > 0;
  SELECT late_arrival.track('tickets', 'day');
  SELECT FROM late_arrival.create_mart('gate', $$
    SELECT day, sum(amount * rate) AS total FROM paid GROUP BY 1 $$);

  ALTER TABLE tickets RENAME TO old_tickets;
  CREATE TABLE tickets AS TABLE old_tickets;
  SELECT late_arrival.track('tickets', 'day');
  ALTER TABLE booths RENAME TO old_booths;
  CREATE TABLE booths AS SELECT 1 AS booth, 3 AS rate;
}

teardown { DROP TABLE gate, tickets, booths CASCADE; }

# This stops the first drop between the two views.
session brake
step hold    { BEGIN; COMMENT ON VIEW priced IS 'held'; }
step release { COMMIT; }

session facts
setup           { SET client_min_messages = warning; }
step drop_facts { DROP TABLE old_tickets CASCADE; }

session stores
setup            { SET client_min_messages = warning; }
step drop_stores { DROP TABLE old_booths CASCADE; }
step run         { SELECT FROM late_arrival.reconcile('gate'); }
step total       { SELECT total FROM gate; }

# The total is 10 times 3.
permutation hold drop_facts drop_stores(drop_facts) release run total
