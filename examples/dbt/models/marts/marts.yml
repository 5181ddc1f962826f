models:
  - name: revenue_by_day
    description: Revenue by day, and by the customer's present region.
    data_tests: &mart_tests
      - late_arrival.nothing_held:
          config: {severity: warn}
      - late_arrival.control_totals_match
      # It computes the whole mart again, so it runs only with --vars '{verify: true}'.
      - late_arrival.verifies:
          config: {enabled: "{{ var('verify', false) }}"}
  - name: revenue_by_customer
    description: Each customer's revenue and orders to date.
    data_tests:
      - late_arrival.verifies:
          config: {enabled: "{{ var('verify', false) }}"}
  - name: revenue_by_period
    description: Revenue by fiscal period.
    data_tests: *mart_tests
