# DDL on a partitioned source, while other transactions are open.

setup
{
  CREATE TABLE sales (day date, amount int) PARTITION BY RANGE (day);
  CREATE TABLE jan PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
  CREATE TABLE feb PARTITION OF sales FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
  CREATE TABLE mar AS SELECT date '2024-03-01' AS day, 100 AS amount;
  INSERT INTO sales VALUES ('2024-01-01', 1), ('2024-02-01', 10);
  SELECT late_arrival.track('sales', 'day');
  SELECT FROM late_arrival.create_mart('yearly', $$
    SELECT date_trunc('year', day::timestamp)::date AS year, sum(amount) AS total FROM sales GROUP BY 1 $$);
}

teardown { DROP TABLE IF EXISTS yearly, sales, jan, feb, mar, spare, renamed CASCADE; }

session one
step begin      { BEGIN; }
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; }
step insert     { INSERT INTO jan VALUES ('2024-01-02', 1000); }
step truncate   { TRUNCATE jan; }
step read       { SELECT count(*) FROM sales; }
step swap       { ALTER TABLE sales RENAME TO spare; CREATE TABLE sales (); }
step run        { SELECT updated FROM late_arrival.reconcile('yearly'); }
step release    { SELECT updated FROM late_arrival.release('yearly', NULL, NULL, 'meant'); }
step commit     { COMMIT; }
step total      { SELECT total FROM yearly; }
step source     { SELECT source FROM late_arrival.sources WHERE source IS NOT NULL; }

session two
step attach       { ALTER TABLE sales ATTACH PARTITION mar FOR VALUES FROM ('2024-03-01') TO ('2024-04-01'); }
step detach       { ALTER TABLE sales DETACH PARTITION feb CONCURRENTLY; }
step alter_feb    { ALTER TABLE feb ADD CHECK (amount > 0); }
step truncate_feb { TRUNCATE feb; }
step rename       { ALTER TABLE sales RENAME TO renamed; }

# DDL on one partition does not wait for a lock on another.
permutation begin truncate alter_feb attach commit run total

# A partition comes or goes after the run's snapshot.
permutation begin insert run attach commit run total
permutation repeatable insert attach run commit run total
permutation repeatable insert truncate_feb run commit run total

# The days of a detached partition hold their year.
permutation begin read detach insert run commit run total release total

# A rename that waited is about the table that has the name by then.
permutation begin read rename swap commit source
