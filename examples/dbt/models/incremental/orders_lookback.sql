-- The usual way: it misses any order that is more than 3 days late.
{{ config(incremental_strategy='merge', unique_key='ordered_on') }}

select ordered_on, count(*) as orders
from {{ source('raw', 'orders') }}
{% if is_incremental() %}
where ordered_on >= (select max(ordered_on) - 3 from {{ this }})
{% endif %}
group by 1
