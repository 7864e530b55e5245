groups:
  - name: ibscope
    rules:
      - alert: IbscopeNoDatagrams
        expr: sum(rate(ibscope_receiver_datagrams_total[5m])) == 0 or absent(ibscope_receiver_datagrams_total)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No receiver gets any sFlow
          action: Check that the receivers and the poller run, and that UDP reaches them
      - alert: IbscopeDatagramsDropped
        expr: sum by (reason) (rate(ibscope_receiver_dropped_datagrams_total{reason=~"kernel|queue_full|refused_by_kafka"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Receivers drop datagrams, as {{ $labels.reason }}
          action: For kernel, raise net.core.rmem_max or add receivers. For queue_full, mend Kafka. For refused_by_kafka, read the receiver's log
      - alert: IbscopeNothingStored
        expr: time() - max(ibscope_worker_last_batch_timestamp_seconds) > 300 or absent(ibscope_worker_last_batch_timestamp_seconds)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker stores anything
          action: Run "ibscope doctor". Nothing is lost while the topic keeps its messages
      - alert: IbscopeWorkersBehind
        expr: sum(ibscope_worker_lag_messages) > 120 * sum(rate(ibscope_receiver_sent_datagrams_total[5m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Workers are over two minutes behind
          action: Add workers, up to one for each partition, and check how long inserts take
      - alert: IbscopeIncident
        expr: sum by (kind) (increase(ibscope_worker_incidents_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A worker met an incident of the kind {{ $labels.kind }}
          action: Read that worker's log. The reliability page says what each kind costs
      - alert: IbscopePortsRefused
        expr: sum(rate(ibscope_worker_samples_total{outcome=~"too_many_.*"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workers refuse new agents or ports
          action: Limit senders with --allow, or raise --max-agents and --max-ports
      - alert: IbscopePollerUnanswered
        expr: sum by (instance) (rate(ibscope_poller_visits_total{result!="ok"}[5m])) > 0.2 * sum by (instance) (rate(ibscope_poller_visits_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the visits of poller {{ $labels.instance }} fail
          action: Check its port and the M_Key. If LIDs have moved, load a new dump
      - alert: IbscopeAttributionStalled
        expr: sum(increase(ibscope_attribute_minutes_total[15m])) == 0 and sum(increase(ibscope_worker_rows_total{mapping="mapped"}[15m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Rows are stored, and no minute is attributed
          action: Read the log of "ibscope attribute"
      - alert: IbscopeFindingsQuiet
        expr: >-
          time() - max(max_over_time(ibscope_findings_last_round_timestamp_seconds[5m])) > 300
          or absent_over_time(ibscope_findings_last_round_timestamp_seconds[5m])
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No findings loop has finished a round for five minutes, so a fault would go untold
          action: Check that "ibscope findings" or "ibscope up" runs, and read its log
      - alert: IbscopeNoticesUndelivered
        expr: max by (target) (ibscope_notice_backlog_seconds) > 300
        labels: {severity: warning}
        annotations:
          summary: Notices to {{ $labels.target }} have failed for over five minutes
          action: Run "ibscope doctor" for the reason. They are delivered once the target is back
  # These repeat what --notify-alertmanager sends. With both, route one of them to no receiver.
  # They look back three minutes, so that a restart of the loop neither ends nor repeats them.
  - name: ibscope-findings
    rules:
      - alert: IbscopeFindingCritical
        expr: max by (fabric, finding, guid, port, name) (max_over_time(ibscope_finding{severity="critical"}[3m]))
        labels: {severity: critical, source: ibscope_metrics}
        annotations:
          summary: '{{ $labels.finding }} in fabric {{ $labels.fabric }}{{ with $labels.name }}, at {{ . }}{{ end }}'
          action: Run "ibscope health" for the evidence and the next step
      - alert: IbscopeFindingWarning
        expr: max by (fabric, finding, guid, port, name) (max_over_time(ibscope_finding{severity="warning"}[3m]))
        for: 10m
        labels: {severity: warning, source: ibscope_metrics}
        annotations:
          summary: '{{ $labels.finding }} in fabric {{ $labels.fabric }}{{ with $labels.name }}, at {{ . }}{{ end }}'
          action: Run "ibscope health" for the evidence and the next step
      - alert: IbscopeFindingsLeftOut
        expr: max(max_over_time(ibscope_findings_left_out[3m])) > 0
        labels: {severity: warning, source: ibscope_metrics}
        annotations:
          summary: '{{ $value }} more findings are open than the metrics hold, and have no alert'
          action: Run "ibscope health" for all of them
