groups:
  - name: freshet
    rules:
      # Followers repeat their owner's scores, which changes no mean.
      - record: predictor:freshet_score:mean30m
        expr: >
          sum by (job, model, measure, predictor) (rate(freshet_score_total[30m]))
          / sum by (job, model, measure, predictor) (rate(freshet_scored_predictions_total[30m]))

      - alert: FreshetDown
        expr: up{job="freshet"} == 0 or freshet_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer queries"
          action: Read its log. If it runs, GET /v1/instance says what it is waiting for.

      - alert: FreshetModelStopped
        expr: max by (job, model) (freshet_shard_stopped) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} has stopped learning"
          action: Run 'freshet query MODEL stats'. Its 'problem' names the cause and the way to go on.

      - alert: FreshetShardDeclined
        expr: max by (job, instance, model) (freshet_shard_declined) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not take {{ $labels.model }} over"
          action: Its log says why. Give it more memory, or the release that the others run.

      - alert: FreshetFollowerDiverged
        expr: sum by (job, instance, model) (increase(freshet_shard_divergences_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} held another state of {{ $labels.model }} than its owner, and reloaded"
          action: Check that all instances run the same build. If they do, suspect the machine's memory.

      - alert: FreshetLagging
        expr: >
          sum by (job, model) (freshet_input_lag_records)
          > 1000 + 60 * sum by (job, model) (rate(freshet_events_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} is over a minute's work behind its input"
          action: If commits are slow, look at the brokers. If the CPU is full, raise the model's 'shards'.

      - alert: FreshetRejecting
        expr: >
          sum by (job, model) (rate(freshet_events_total{outcome="rejected"}[10m]))
          > 0.01 * sum by (job, model) (rate(freshet_events_total{outcome!="skipped"}[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} rejects over 1% of its events"
          action: Run 'freshet inspect MODEL' for the reasons. The events are kept in the model's rejected topic.

      - alert: FreshetSilent
        expr: >
          sum by (job, model) (rate(freshet_events_total{outcome="learned"}[30m])) == 0
          and sum by (job, model) (increase(freshet_events_total{outcome="learned"}[1d])) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} was busy, but has learned nothing for half an hour"
          action: Check the producers of its topics, and whether its 'where' setting still matches their events.

      - alert: FreshetEvicting
        expr: >
          sum by (job, model) (increase(freshet_evictions_total[30m])) > 0
          or sum by (job, model) (increase(freshet_cramped_values_total[30m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} is at its memory limit, and drops or stints users, items or series"
          action: If they are not one-offs, raise the model's 'max_memory'. If they are, filter them out with 'where'.

      - alert: FreshetSnapshotStale
        expr: >
          max by (job, model) (freshet_snapshot_age_seconds) > 3 * 3600
          and sum by (job, model) (rate(freshet_events_total{outcome="learned"}[10m])) > 0
          or sum by (job, model) (increase(freshet_snapshot_failures_total[30m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has no fresh snapshot, so its journal and its recovery time grow"
          action: The owner's log says why. Most often the data folder is full, or the right to trim topics is missing.

      - alert: FreshetWorseThanBaseline
        expr: >
          (
            max by (job, model, measure) (predictor:freshet_score:mean30m{predictor="model", measure=~"squared_error|scaled_error"})
            > 1.05 * min by (job, model, measure) (predictor:freshet_score:mean30m{predictor!="model"})
          or
            1.05 * max by (job, model, measure) (predictor:freshet_score:mean30m{predictor="model", measure="hit_at_10"})
            < max by (job, model, measure) (predictor:freshet_score:mean30m{predictor!="model"})
          )
          and sum by (job, model, measure) (increase(freshet_scored_predictions_total{predictor="model"}[30m])) > 500
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} predicts worse than a simple baseline"
          action: Look for a change in the input or for evictions. To undo bad input, run 'freshet snapshot restore'.

      # While a shard is out of sight, as in a restart, its incidents stand for up to an hour.
      - record: series:freshet_incident_start:seconds
        expr: >
          max by (job, model, shard, series, kind, direction) (freshet_traffic_incident_start_seconds)
          or (
            series:freshet_incident_start:seconds
            unless on (job, model, shard) freshet_model_entities{entity="open_incidents"}
            and on (job, model, shard) last_over_time(freshet_model_entities{entity="open_incidents"}[1h])
          )

      - alert: FreshetTrafficOutage
        expr: min by (job, model, series) (series:freshet_incident_start:seconds{kind="outage"})
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.series }} in {{ $labels.model }} is down, since {{ $value | humanizeTimestamp }}"
          action: Check the service that it measures. If it is gone for good, DELETE the series.

      - alert: FreshetTrafficIncident
        expr: >
          min by (job, model, series, kind, direction) (series:freshet_incident_start:seconds{kind!="outage"})
          unless on (job, model, series) series:freshet_incident_start:seconds{kind="outage"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.series }} in {{ $labels.model }} shows a {{ $labels.kind }}, since {{ $value | humanizeTimestamp }}"
          action: Run 'freshet query MODEL incidents open=true' for its size. If the change is meant, DELETE incidents/SERIES accepts it.
