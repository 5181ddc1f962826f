{{ config(indexes=[{'columns': ['customer_id'], 'unique': true}]) }}

select customer_id, customer_name, region, current_timestamp as built_at
from {{ ref('stg_customers') }}
