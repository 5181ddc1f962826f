name: shop
config-version: 2
profile: shop

flags:
  send_anonymous_usage_stats: false

# Lets threads take turns to replace the tables and views that marts read.
dispatch:
  - macro_namespace: dbt
    search_order: [shop, late_arrival, dbt]

# The orders have the business date.  Any other table that a mart reads is watched without a call.
on-run-start:
  - "{{ late_arrival.track(source('raw', 'orders'), business_date='ordered_on') }}"

models:
  shop:
    staging: {+materialized: view}
    intermediate: {+materialized: view}
    dimensions: {+materialized: table}
    marts: {+materialized: late_arrival_mart}
    incremental: {+materialized: incremental}
