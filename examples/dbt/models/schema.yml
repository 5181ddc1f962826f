sources:
  - name: raw
    tables:
      - name: customers
      - name: sales

models:
  - name: sales_daily
    description: Revenue by day, and by the customer's region on that day.
    data_tests:
      - late_arrival.verifies
      - late_arrival.nothing_held:
          config: {severity: warn}
      - late_arrival.control_totals_match
