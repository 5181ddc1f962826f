-- The usual way: it misses any sale that is more than 3 days late.
{{ config(materialized='incremental', incremental_strategy='merge', unique_key='sold_on') }}

select sold_on, sum(amount) as revenue
from {{ ref('fct_sales') }}
{% if is_incremental() %}
where sold_on >= (select max(sold_on) - 3 from {{ this }})
{% endif %}
group by 1
