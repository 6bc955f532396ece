# For 'promtool test rules'. Each case has a sick model, whose alert must fire, and a well one.
rule_files: [../../config/prometheus/rules.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="freshet",instance="sick"}', values: 0x60}
      - {series: 'up{job="freshet",instance="well"}', values: 1x60}
    promql_expr_test:
      - &fires
        expr: count by (alertname) (ALERTS{alertstate="firing",model!="well",instance!="well"}) unless on () ALERTS{model="well"} unless on () ALERTS{instance="well"}
        eval_time: 50m
        exp_samples: [{labels: '{alertname="FreshetDown"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'freshet_shard_stopped{model="sick"}', values: 1x60}
      - {series: 'freshet_shard_stopped{model="well"}', values: 0x60}
    promql_expr_test:
      - {<<: *fires, exp_samples: [{labels: '{alertname="FreshetModelStopped"}', value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'freshet_shard_declined{model="sick"}', values: 1x60}
      - {series: 'freshet_shard_declined{model="well"}', values: 0x60}
    promql_expr_test:
      - {<<: *fires, exp_samples: [{labels: '{alertname="FreshetShardDeclined"}', value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'freshet_shard_divergences_total{model="sick"}', values: 0x30 1x30}
      - {series: 'freshet_shard_divergences_total{model="well"}', values: 1x60}
    promql_expr_test:
      - {<<: *fires, exp_samples: [{labels: '{alertname="FreshetFollowerDiverged"}', value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'freshet_evictions_total{model="sick"}', values: 0+5x60}
      - {series: 'freshet_evictions_total{model="well"}', values: 5x60}
    promql_expr_test:
      - {<<: *fires, exp_samples: [{labels: '{alertname="FreshetEvicting"}', value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'freshet_input_lag_records{model="sick"}', values: 50000x60}
      - {series: 'freshet_events_total{model="sick",outcome="learned"}', values: 0+6000x60}
      - {series: 'freshet_input_lag_records{model="well"}', values: 50000x60}
      - {series: 'freshet_events_total{model="well",outcome="learned"}', values: 0+600000x60}
    promql_expr_test:
      - {<<: *fires, exp_samples: [{labels: '{alertname="FreshetLagging"}', value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'freshet_events_total{model="sick",outcome="learned"}', values: 0+1000x60}
      - {series: 'freshet_events_total{model="sick",outcome="rejected"}', values: 0+50x60}
      - {series: 'freshet_events_total{model="well",outcome="learned"}', values: 0+1000x60}
      - {series: 'freshet_events_total{model="well",outcome="rejected"}', values: 0+1x60}
    promql_expr_test:
      - {<<: *fires, exp_samples: [{labels: '{alertname="FreshetRejecting"}', value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'freshet_events_total{model="sick",outcome="learned"}', values: 0+1000x5 5000x55}
      - {series: 'freshet_events_total{model="well",outcome="learned"}', values: 0x60}
    promql_expr_test:
      - {<<: *fires, exp_samples: [{labels: '{alertname="FreshetSilent"}', value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'freshet_snapshot_age_seconds{model="sick"}', values: 20000+60x60}
      - {series: 'freshet_events_total{model="sick",outcome="learned"}', values: 0+1000x60}
      - {series: 'freshet_snapshot_age_seconds{model="well"}', values: 20000+60x60}
      - {series: 'freshet_events_total{model="well",outcome="learned"}', values: 7x60}
    promql_expr_test:
      - {<<: *fires, exp_samples: [{labels: '{alertname="FreshetSnapshotStale"}', value: 1}]}

  - interval: 1m
    input_series:
      - {series: 'freshet_score_total{model="sick",measure="squared_error",predictor="model"}', values: 0+120x60}
      - {series: 'freshet_score_total{model="sick",measure="squared_error",predictor="mean"}', values: 0+100x60}
      - {series: 'freshet_scored_predictions_total{model="sick",measure="squared_error",predictor="model"}', values: 0+100x60}
      - {series: 'freshet_scored_predictions_total{model="sick",measure="squared_error",predictor="mean"}', values: 0+100x60}
      - {series: 'freshet_score_total{model="deaf",measure="hit_at_10",predictor="model"}', values: 0+10x60}
      - {series: 'freshet_score_total{model="deaf",measure="hit_at_10",predictor="markov"}', values: 0+20x60}
      - {series: 'freshet_scored_predictions_total{model="deaf",measure="hit_at_10",predictor="model"}', values: 0+100x60}
      - {series: 'freshet_scored_predictions_total{model="deaf",measure="hit_at_10",predictor="markov"}', values: 0+100x60}
      - {series: 'freshet_score_total{model="well",measure="hit_at_10",predictor="model"}', values: 0+30x60}
      - {series: 'freshet_score_total{model="well",measure="hit_at_10",predictor="markov"}', values: 0+20x60}
      - {series: 'freshet_scored_predictions_total{model="well",measure="hit_at_10",predictor="model"}', values: 0+100x60}
      - {series: 'freshet_scored_predictions_total{model="well",measure="hit_at_10",predictor="markov"}', values: 0+100x60}
    promql_expr_test:
      - {<<: *fires, exp_samples: [{labels: '{alertname="FreshetWorseThanBaseline"}', value: 2}]}

  - interval: 1m
    input_series:
      - {series: 'freshet_traffic_incident_start_seconds{model="sick",shard="0",series="eu",kind="drop"}', values: _x45 9x15}
      - {series: 'freshet_model_entities{model="sick",shard="0",entity="open_incidents"}', values: 0x44 1x15}
      - {series: 'freshet_traffic_incident_start_seconds{model="well",shard="0",series="eu",kind="drop"}', values: 9x40 stale}
      - {series: 'freshet_model_entities{model="well",shard="0",entity="open_incidents"}', values: 1x40 0x4 stale}
    promql_expr_test:
      - {<<: *fires, exp_samples: [{labels: '{alertname="FreshetTrafficIncident"}', value: 1}]}

  # The daemon has been away for twenty minutes.
  - interval: 1m
    input_series:
      - {series: 'freshet_traffic_incident_start_seconds{model="sick",shard="0",series="eu",kind="outage"}', values: 9x30 stale}
      - {series: 'freshet_model_entities{model="sick",shard="0",entity="open_incidents"}', values: 1x30 stale}
    promql_expr_test:
      - {<<: *fires, exp_samples: [{labels: '{alertname="FreshetTrafficOutage"}', value: 1}]}
