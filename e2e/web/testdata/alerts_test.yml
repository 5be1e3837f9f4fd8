rule_files: [../../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ctxkeel_session_level{session="full"}', values: 3+0x70}
      - {series: 'ctxkeel_session_level{session="filling"}', values: 2+0x70}
      - {series: 'ctxkeel_session_updated_timestamp_seconds{session="full"}', values: 0+0x70}
      - {series: 'ctxkeel_session_updated_timestamp_seconds{session="filling"}', values: 0+0x70}
      - {series: 'ctxkeel_session_request_bytes{session="filling"}', values: 90+0x70}
      - {series: 'ctxkeel_session_request_limit_bytes{session="filling"}', values: 100+0x70}
      - {series: 'ctxkeel_session_compactions_total{session="filling"}', values: 0+1x10 10+0x60}
      - {series: 'ctxkeel_hook_failures_total{host="pi"}', values: 0+1x10 10+0x60}
      - {series: 'up{job="ctxkeel"}', values: 0+0x10 1+0x60}
    promql_expr_test:
      - expr: count by (alertname, session) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="CtxkeelSessionNearlyFull", session="full"}', value: 1}
          - {labels: '{alertname="CtxkeelRequestNearLimit", session="filling"}', value: 1}
          - {labels: '{alertname="CtxkeelCompactingOften", session="filling"}', value: 1}
          - {labels: '{alertname="CtxkeelHooksFailing"}', value: 1}
          - {labels: '{alertname="CtxkeelDown"}', value: 1}
      # Once the sessions have been left alone for an hour, all is quiet.
      - expr: ALERTS
        eval_time: 70m
        exp_samples: []
