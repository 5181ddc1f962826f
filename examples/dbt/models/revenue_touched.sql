-- The same model, with the touched dates in place of the lookback.
{{ config(
    materialized='incremental',
    pre_hook="{{ late_arrival.delete_touched_dates(ref('fct_sales'), 'sold_on') }}") }}

select sold_on, sum(amount) as revenue
from {{ ref('fct_sales') }}
where {{ late_arrival.touched_dates(ref('fct_sales')) }}
group by 1
