{{ config(
    materialized='incremental',
    indexes=[{'columns': ['sold_on']}, {'columns': ['sale_id'], 'unique': true}],
    post_hook=[
      "{{ late_arrival.track(this, business_date='sold_on') }}",
      "{{ late_arrival.link(this, ref('dim_customer'), natural_key='customer_id',
                            surrogate_key='customer_key') }}"]) }}

-- The link fills customer_key with the version that was valid on the day of the sale.
select sale_id, sold_on, customer_id, null::text as customer_key, amount
from {{ source('raw', 'sales') }} s
{% if is_incremental() %}
where not exists (select from {{ this }} loaded where loaded.sale_id = s.sale_id)
{% endif %}
