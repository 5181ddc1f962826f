sources:
  - name: raw
    tables:
      - name: customers
      - name: orders
      - name: order_lines
