# Alerting rules for Prometheus, over the series of queries.yaml. "What to do about each alert" in
# docs/operations.md has the remedies. The exporter gives NaN where a figure does not apply, and a
# rule does not fire on NaN.
groups:
  - name: late_arrival
    rules:
      - alert: LateArrivalMartStale
        expr: late_arrival_staleness_seconds > 2 * late_arrival_every_seconds + 300
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Mart {{ $labels.relation }} is {{ $value | humanizeDuration }} behind.
      - alert: LateArrivalMartFailing
        expr: late_arrival_failures > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The runs of mart {{ $labels.relation }} are failing.
      - alert: LateArrivalMartBroken
        expr: late_arrival_broken > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Mart {{ $labels.relation }} is broken.
      - alert: LateArrivalFeedFailing
        expr: late_arrival_feed_failures > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A feed of {{ $labels.relation }} is failing.
      - alert: LateArrivalSourceSilent
        expr: late_arrival_seconds_since_write > late_arrival_expect_every_seconds
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Nothing was written to {{ $labels.relation }} for {{ $value | humanizeDuration }}.
      - alert: LateArrivalDifferenceHeld
        expr: late_arrival_held_dates > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Mart {{ $labels.relation }} holds differences on final dates.
      - alert: LateArrivalJournalLarge
        expr: late_arrival_journal_marks > 100000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The journal of {{ $labels.relation }} is not being tidied.
      - alert: LateArrivalMetricsMissing
        expr: absent(late_arrival_journal_marks)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No database reports the metrics of late_arrival.
