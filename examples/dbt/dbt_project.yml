name: shop
config-version: 2
profile: shop

flags:
  send_anonymous_usage_stats: false

# Lets threads take turns to replace the tables and views that marts read.
dispatch:
  - macro_namespace: dbt
    search_order: [shop, late_arrival, dbt]
