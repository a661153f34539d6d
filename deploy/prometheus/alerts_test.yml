# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a healthy engine, with a stray error and a restart, raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="linelens"}', values: 1+0x60 }
      - { series: 'linelens_state{state="ready"}', values: 1+0x60 }
      - { series: 'linelens_state{state="degraded"}', values: 0+0x20 1 0+0x38 }
      - { series: 'linelens_station_ready{station="a"}', values: 1+0x20 0 1+0x38 }
      - { series: 'linelens_results_total{station="a",outcome="pass"}', values: 0+600x20 0+600x39 }
      - { series: 'linelens_results_total{station="a",outcome="error"}', values: 0+0x30 1+0x29 }
      - { series: 'linelens_errors_total{station="a",reason="timeout"}', values: 0+0x30 1+0x29 }
      # A steady 110 ms of 250, which the histogram's buckets would put at 248.
      - { series: 'linelens_latency_seconds_bucket{station="a",le="0.1"}', values: 0+0x60 }
      - { series: 'linelens_latency_seconds_bucket{station="a",le="0.25"}', values: 0+600x60 }
      - { series: 'linelens_latency_seconds_bucket{station="a",le="+Inf"}', values: 0+600x60 }
      - { series: 'linelens_latency_seconds_count{station="a"}', values: 0+600x60 }
      - { series: 'linelens_near_deadline_total{station="a"}', values: 0+1x60 }
      - { series: 'linelens_deadline_seconds{station="a"}', values: 0.25+0x60 }
      - { series: linelens_outbox_backlog, values: 3+0x60 }
      - { series: 'linelens_drift{station="a"}', values: 0+0x60 }
      - { series: linelens_damaged_journals, values: 0+0x60 }
      - { series: linelens_disk_free_bytes, values: 50000000000-1000000x60 }
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[1h])
        eval_time: 1h
        exp_samples: []

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="linelens"}', values: 0+0x60 }
      - { series: 'linelens_state{state="degraded"}', values: 1+0x60 }
      - { series: 'linelens_station_ready{station="a"}', values: 0+0x60 }
      - { series: 'linelens_results_total{station="a",outcome="pass"}', values: 0+600x60 }
      - { series: 'linelens_results_total{station="a",outcome="error"}', values: 0+12x60 }
      - { series: 'linelens_errors_total{station="a",reason="overrun"}', values: 0+12x60 }
      - { series: 'linelens_latency_seconds_count{station="a"}', values: 0+600x60 }
      - { series: 'linelens_near_deadline_total{station="a"}', values: 0+12x60 }
      - { series: 'linelens_deadline_seconds{station="a"}', values: 30+0x60 }
      - { series: linelens_outbox_backlog, values: 0+600x60 }
      - { series: 'linelens_drift{station="a"}', values: 1+0x60 }
      - { series: linelens_damaged_journals, values: 1+0x60 }
      - { series: linelens_disk_free_bytes, values: 50000000000-100000000x60 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="LinelensDown"}', value: 1 }
          - { labels: '{alertname="LinelensStationNotReady"}', value: 1 }
          - { labels: '{alertname="LinelensDegraded"}', value: 1 }
          - { labels: '{alertname="LinelensErrors"}', value: 1 }
          - { labels: '{alertname="LinelensOverloaded"}', value: 1 }
          - { labels: '{alertname="LinelensNearDeadline"}', value: 1 }
          - { labels: '{alertname="LinelensResultsHeldBack"}', value: 1 }
          - { labels: '{alertname="LinelensDrift"}', value: 1 }
          - { labels: '{alertname="LinelensJournalDamaged"}', value: 1 }
          - { labels: '{alertname="LinelensDiskFilling"}', value: 1 }
