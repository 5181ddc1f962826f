-- The same model, with the touched dates in place of the lookback.
{{ config(pre_hook="{{ late_arrival.delete_touched_dates(source('raw', 'orders'), 'ordered_on') }}") }}

select ordered_on, count(*) as orders
from {{ source('raw', 'orders') }}
where {{ late_arrival.touched_dates(source('raw', 'orders')) }}
group by 1
