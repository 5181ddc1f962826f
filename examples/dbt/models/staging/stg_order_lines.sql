select id as line_id, order_id, (quantity * cents / 100.0)::numeric(12, 2) as amount
from {{ source('raw', 'order_lines') }}
