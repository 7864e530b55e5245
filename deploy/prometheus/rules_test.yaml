rule_files: [rules.yaml]
tests:
  - name: all is well
    interval: 1m
    input_series:
      - {series: 'ibscope_receiver_datagrams_total', values: 0+600x40}
      - {series: 'ibscope_receiver_sent_datagrams_total', values: 0+600x40}
      - {series: 'ibscope_receiver_dropped_datagrams_total{reason="kernel"}', values: 0x40}
      - {series: 'ibscope_receiver_dropped_datagrams_total{reason="not_sflow"}', values: 0+5x40}
      - {series: 'ibscope_worker_last_batch_timestamp_seconds', values: 0+60x40}
      - {series: 'ibscope_worker_lag_messages', values: 50x40}
      - {series: 'ibscope_worker_incidents_total{kind="offsets_lost"}', values: 0x40}
      - {series: 'ibscope_worker_samples_total{outcome="too_many_ports"}', values: 0x40}
      - {series: 'ibscope_worker_rows_total{mapping="mapped"}', values: 0+900x40}
      - {series: 'ibscope_poller_visits_total{instance="a",result="ok"}', values: 0+90x40}
      - {series: 'ibscope_poller_visits_total{instance="a",result="no_answer"}', values: 0+1x40}
      - {series: 'ibscope_attribute_minutes_total', values: 0+1x40}
      - {series: 'ibscope_findings_last_round_timestamp_seconds', values: 0+60x40}
      - {series: 'ibscope_findings_left_out', values: 0x40}
      - {series: 'ibscope_notice_backlog_seconds{target="webhook-1"}', values: 0x37 60+60x3}
      - {series: 'ibscope_finding{fabric="f",finding="host_rebooted",severity="info"}', values: 1x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 40m, exp_samples: []}
  - name: all is wrong
    interval: 1m
    input_series:
      - {series: 'ibscope_receiver_datagrams_total', values: 9x40}
      - {series: 'ibscope_receiver_sent_datagrams_total', values: 0+600x40}
      - {series: 'ibscope_receiver_dropped_datagrams_total{reason="kernel"}', values: 0+5x40}
      - {series: 'ibscope_receiver_dropped_datagrams_total{reason="not_sflow"}', values: 0+5x40}
      - {series: 'ibscope_worker_last_batch_timestamp_seconds', values: 60x40}
      - {series: 'ibscope_worker_lag_messages', values: 5000x40}
      - {series: 'ibscope_worker_incidents_total{kind="offsets_lost"}', values: 0+1x40}
      - {series: 'ibscope_worker_samples_total{outcome="too_many_ports"}', values: 0+5x40}
      - {series: 'ibscope_worker_rows_total{mapping="mapped"}', values: 0+900x40}
      - {series: 'ibscope_poller_visits_total{instance="a",result="ok"}', values: 0+90x40}
      - {series: 'ibscope_poller_visits_total{instance="a",result="no_answer"}', values: 0+60x40}
      - {series: 'ibscope_attribute_minutes_total', values: 7x40}
    alert_rule_test:
      - alertname: IbscopeNoDatagrams
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No receiver gets any sFlow
              action: Check that the receivers and the poller run, and that UDP reaches them
      - alertname: IbscopeDatagramsDropped
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, reason: kernel}
            exp_annotations:
              summary: Receivers drop datagrams, as kernel
              action: For kernel, raise net.core.rmem_max or add receivers. For queue_full, mend Kafka. For refused_by_kafka, read the receiver's log
      - alertname: IbscopeNothingStored
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker stores anything
              action: Run "ibscope doctor". Nothing is lost while the topic keeps its messages
      - alertname: IbscopeWorkersBehind
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Workers are over two minutes behind
              action: Add workers, up to one for each partition, and check how long inserts take
      - alertname: IbscopeIncident
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, kind: offsets_lost}
            exp_annotations:
              summary: A worker met an incident of the kind offsets_lost
              action: Read that worker's log. The reliability page says what each kind costs
      - alertname: IbscopePortsRefused
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Workers refuse new agents or ports
              action: Limit senders with --allow, or raise --max-agents and --max-ports
      - alertname: IbscopePollerUnanswered
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Over a fifth of the visits of poller a fail
              action: Check its port and the M_Key. If LIDs have moved, load a new dump
      - alertname: IbscopeAttributionStalled
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Rows are stored, and no minute is attributed
              action: Read the log of "ibscope attribute"
  - name: nothing runs
    alert_rule_test:
      - alertname: IbscopeNoDatagrams
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No receiver gets any sFlow
              action: Check that the receivers and the poller run, and that UDP reaches them
      - alertname: IbscopeNothingStored
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker stores anything
              action: Run "ibscope doctor". Nothing is lost while the topic keeps its messages
      - alertname: IbscopeFindingsQuiet
        eval_time: 40m
        exp_alerts: &quiet
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No findings loop has finished a round for five minutes, so a fault would go untold
              action: Check that "ibscope findings" or "ibscope up" runs, and read its log
  - name: one loop hangs, and the other restarts and later goes
    interval: 1m
    input_series:
      - {series: 'ibscope_findings_last_round_timestamp_seconds{instance="a"}', values: 60x40}
      - {series: 'ibscope_findings_last_round_timestamp_seconds{instance="b"}', values: 0+60x9 stale 0 720+60x8 stale}
    alert_rule_test:
      - {alertname: IbscopeFindingsQuiet, eval_time: 12m}
      - {alertname: IbscopeFindingsQuiet, eval_time: 24m}
      - {alertname: IbscopeFindingsQuiet, eval_time: 27m, exp_alerts: *quiet}
  - name: a loop that never gets through a round
    interval: 1m
    input_series:
      - {series: 'ibscope_findings_last_round_timestamp_seconds', values: 0x40}
    alert_rule_test:
      - {alertname: IbscopeFindingsQuiet, eval_time: 10m, exp_alerts: *quiet}
  - name: two loops export the same findings, and both restart
    interval: 1m
    input_series:
      - {series: 'ibscope_finding{instance="a",fabric="f",finding="switch_down",severity="critical",guid="0x1",port="3",name="leaf07"}', values: 1x4 stale 1x14 stale}
      - {series: 'ibscope_finding{instance="b",fabric="f",finding="switch_down",severity="critical",guid="0x1",port="3",name="leaf07"}', values: 1x4 stale 1x14 stale}
      - {series: 'ibscope_finding{instance="a",fabric="f",finding="sweep_failed",severity="warning",port="0"}', values: 1x4 stale 1x14 stale}
      - {series: 'ibscope_finding{instance="b",fabric="f",finding="sweep_failed",severity="warning",port="0"}', values: 1x4 stale 1x14 stale}
      - {series: 'ibscope_findings_left_out{instance="a"}', values: 7x20}
      - {series: 'ibscope_findings_left_out{instance="b"}', values: 7x20}
      - {series: 'ibscope_notice_backlog_seconds{instance="a",target="webhook-1"}', values: 0+60x20}
      - {series: 'ibscope_notice_backlog_seconds{instance="b",target="webhook-1"}', values: 0x20}
      - {series: 'ibscope_notice_backlog_seconds{instance="a",target="command-2"}', values: 0x20}
    alert_rule_test:
      - alertname: IbscopeFindingCritical
        eval_time: 0m
        exp_alerts: &dead
          - exp_labels: {severity: critical, source: ibscope_metrics, fabric: f, finding: switch_down, guid: "0x1", port: "3", name: leaf07}
            exp_annotations:
              summary: switch_down in fabric f, at leaf07
              action: Run "ibscope health" for the evidence and the next step
      - {alertname: IbscopeFindingCritical, eval_time: 5m, exp_alerts: *dead}
      - {alertname: IbscopeFindingCritical, eval_time: 24m}
      - {alertname: IbscopeFindingWarning, eval_time: 9m}
      - alertname: IbscopeFindingWarning
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, source: ibscope_metrics, fabric: f, finding: sweep_failed, port: "0"}
            exp_annotations:
              summary: sweep_failed in fabric f
              action: Run "ibscope health" for the evidence and the next step
      - alertname: IbscopeFindingsLeftOut
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, source: ibscope_metrics}
            exp_annotations:
              summary: 7 more findings are open than the metrics hold, and have no alert
              action: Run "ibscope health" for all of them
      - alertname: IbscopeNoticesUndelivered
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, target: webhook-1}
            exp_annotations:
              summary: Notices to webhook-1 have failed for over five minutes
              action: Run "ibscope doctor" for the reason. They are delivered once the target is back
