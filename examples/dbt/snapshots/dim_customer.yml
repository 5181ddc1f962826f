snapshots:
  - name: dim_customer
    relation: source('raw', 'customers')
    config:
      unique_key: customer_id
      strategy: timestamp
      updated_at: updated_at
      # Only dbt may write to a snapshot, so it takes no placeholders.
      post_hook: >
        {{ late_arrival.track_dimension(
             this, natural_key='customer_id', surrogate_key='dbt_scd_id', inferred=none,
             valid_from='dbt_valid_from', valid_to='dbt_valid_to') }}
