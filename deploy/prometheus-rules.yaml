# Faults that firstfault cannot report by itself. docs/integrations/api.md describes the metrics and how to scrape them.
groups:
  - name: firstfault
    rules:
      - alert: FirstfaultNotScraped
        expr: absent(firstfault_watch_current)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: firstfault's metrics are missing.
          description: Check /readyz, and that the token that Prometheus uses has not expired or been revoked.

      - alert: FirstfaultWatchStale
        expr: min by (cluster) (firstfault_watch_current) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: firstfault is not keeping up with {{ $labels.cluster }}.
          description: Logs of jobs that fail now may be lost. The status page gives the cause and the remedy.

      - alert: FirstfaultBeatDead
        expr: max by (cluster) (firstfault_watch_unclaimed) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker comes to take over the watch of {{ $labels.cluster }}.
          description: Beat asks for one every five seconds. Check that beat, Redis and a Celery worker are running.

      - alert: FirstfaultDiagnosisBehind
        expr: max by (cluster) (firstfault_diagnosis_lag_seconds) > 120
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Verdicts and alerts for {{ $labels.cluster }} are {{ $value | humanizeDuration }} late.
          description: Check that beat is running, or add Celery workers.

      - alert: FirstfaultNoGpuMetrics
        expr: min by (cluster) (firstfault_prometheus_answering) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: firstfault gets no GPU metrics for {{ $labels.cluster }}.
          description: Verdicts may miss a broken GPU. The status page gives the cause and the remedy.

      - alert: FirstfaultAlertsUndelivered
        expr: sum(firstfault_alerts_pending) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Alerts from firstfault are not being delivered.
          description: The delivery log on the Alerts page gives the last error.
