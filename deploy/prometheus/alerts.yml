# For a scrape job named `linelens`, of the console's /metrics.
groups:
  - name: linelens
    rules:
      - alert: LinelensDown
        expr: up{job="linelens"} == 0 or absent(up{job="linelens"})
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "The engine {{ $labels.instance }} does not answer"

      - alert: LinelensStationNotReady
        expr: linelens_station_ready == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.station }} cannot inspect"

      - alert: LinelensDegraded
        expr: linelens_state{state="degraded"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The engine {{ $labels.instance }} is degraded; its status says why"

      - alert: LinelensErrors
        expr: |
          sum without (outcome) (rate(linelens_results_total{outcome="error"}[5m]))
            / sum without (outcome) (rate(linelens_results_total[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Over 1% of the frames at {{ $labels.station }} are not inspected"

      - alert: LinelensOverloaded
        expr: sum without (reason) (rate(linelens_errors_total{reason=~"overrun|timeout"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.station }} keeps missing its deadline"

      - alert: LinelensNearDeadline
        expr: |
          rate(linelens_near_deadline_total[5m]) / rate(linelens_latency_seconds_count[5m]) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The slowest frames at {{ $labels.station }} take most of their deadline"

      - alert: LinelensResultsHeldBack
        expr: linelens_outbox_backlog > 100
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The results of {{ $labels.instance }} do not reach the broker"

      - alert: LinelensDrift
        expr: linelens_drift > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The pictures at {{ $labels.station }} have drifted from what its model knows"

      - alert: LinelensJournalDamaged
        expr: linelens_damaged_journals > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has set a damaged journal aside"

      - alert: LinelensDiskFilling
        expr: |
          linelens_disk_free_bytes < 1e9
            or predict_linear(linelens_disk_free_bytes[6h], 24 * 3600) < 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The disk of {{ $labels.instance }} is full within a day"
