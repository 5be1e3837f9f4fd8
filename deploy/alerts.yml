# Alert rules for a scrape job named "ctxkeel". List this file under rule_files.
groups:
  - name: ctxkeel
    rules:
      - alert: CtxkeelSessionStuck
        # No "for": ctxkeel calls a session stuck only once its host has failed to recover.
        expr: ctxkeel_session_stuck == 1
        labels:
          severity: critical
        annotations:
          summary: A {{ $labels.host }} session on {{ $labels.instance }} is stuck
          description: The provider refuses its requests. Its page gives the rescue command.
          dashboard: http://{{ $labels.instance }}/session/{{ $labels.host }}/{{ $labels.session }}

      - alert: CtxkeelSessionNearlyFull
        # A session that was left full an hour ago is nobody's emergency.
        expr: ctxkeel_session_level >= 3 and time() - ctxkeel_session_updated_timestamp_seconds < 3600 unless ctxkeel_session_stuck == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A {{ $labels.host }} session on {{ $labels.instance }} is nearly full and has not compacted
          dashboard: http://{{ $labels.instance }}/session/{{ $labels.host }}/{{ $labels.session }}

      - alert: CtxkeelRequestNearLimit
        expr: ctxkeel_session_request_bytes / ctxkeel_session_request_limit_bytes > 0.85 and time() - ctxkeel_session_updated_timestamp_seconds < 3600 unless ctxkeel_session_stuck == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A {{ $labels.host }} session on {{ $labels.instance }} is at {{ $value | humanizePercentage }} of the largest request allowed
          dashboard: http://{{ $labels.instance }}/session/{{ $labels.host }}/{{ $labels.session }}

      - alert: CtxkeelCompactingOften
        expr: increase(ctxkeel_session_compactions_total[15m]) > 3
        labels:
          severity: warning
        annotations:
          summary: A {{ $labels.host }} session on {{ $labels.instance }} keeps compacting
          dashboard: http://{{ $labels.instance }}/session/{{ $labels.host }}/{{ $labels.session }}

      - alert: CtxkeelHooksFailing
        expr: increase(ctxkeel_hook_failures_total[15m]) > 3
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.host }} hooks on {{ $labels.instance }} are failing
          description: Its sessions may be unprotected. Run `ctxkeel doctor` there.

      - alert: CtxkeelDown
        expr: up{job="ctxkeel"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: ctxkeel serve on {{ $labels.instance }} is not answering
