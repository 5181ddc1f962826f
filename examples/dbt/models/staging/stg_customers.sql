select id as customer_id, name as customer_name, region
from {{ source('raw', 'customers') }}
