# For Prometheus's postgres_exporter:
#
#   DATA_SOURCE_NAME='host=/var/run/postgresql user=prometheus dbname=warehouse' \
#     prometheus-postgres-exporter --extend.query-path=queries.yaml
#
# The role needs pg_monitor and nothing else. Each row of the view late_arrival.metrics becomes a
# series such as late_arrival_staleness_seconds{datname="warehouse", relation="public.sales_daily"}.
late_arrival:
  query: |
    SELECT current_database() AS datname, relation,
           max(value) FILTER (WHERE name = 'staleness_seconds') AS staleness_seconds,
           max(value) FILTER (WHERE name = 'pending_dates') AS pending_dates,
           max(value) FILTER (WHERE name = 'held_dates') AS held_dates,
           max(value) FILTER (WHERE name = 'failures') AS failures,
           max(value) FILTER (WHERE name = 'broken') AS broken,
           max(value) FILTER (WHERE name = 'last_run_seconds') AS last_run_seconds,
           max(value) FILTER (WHERE name = 'running_seconds') AS running_seconds,
           max(value) FILTER (WHERE name = 'runs_total') AS runs_total,
           max(value) FILTER (WHERE name = 'every_seconds') AS every_seconds,
           max(value) FILTER (WHERE name = 'late_rows_total') AS late_rows_total,
           max(value) FILTER (WHERE name = 'seconds_since_write') AS seconds_since_write,
           max(value) FILTER (WHERE name = 'expect_every_seconds') AS expect_every_seconds,
           max(value) FILTER (WHERE name = 'journal_marks') AS journal_marks,
           max(value) FILTER (WHERE name = 'feed_failures') AS feed_failures
    FROM late_arrival.metrics GROUP BY relation
  metrics:
    - datname: {usage: LABEL, description: The database}
    - relation: {usage: LABEL, description: The mart or the source}
    - staleness_seconds: {usage: GAUGE, description: Age of the mart's oldest pending change}
    - pending_dates: {usage: GAUGE, description: Dates that the mart's next run will recompute}
    - held_dates: {usage: GAUGE, description: Final dates with a difference that awaits a decision}
    - failures: {usage: GAUGE, description: Failed runs of the mart in a row}
    - broken: {usage: GAUGE, description: 1 if the mart cannot be kept right until someone acts}
    - last_run_seconds: {usage: GAUGE, description: How long the mart's last run took}
    - running_seconds: {usage: GAUGE, description: How long a worker has been running the mart}
    - runs_total: {usage: COUNTER, description: Runs of the mart}
    - every_seconds: {usage: GAUGE, description: The least time between the worker's runs}
    - late_rows_total: {usage: COUNTER, description: Rows inserted late into the source}
    - seconds_since_write: {usage: GAUGE, description: Time since the source was last written}
    - expect_every_seconds: {usage: GAUGE, description: How often the source should be written}
    - journal_marks: {usage: GAUGE, description: The table's marks in the journal}
    - feed_failures: {usage: GAUGE, description: Failed pulls in a row of a feed of the table}
