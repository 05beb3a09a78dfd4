# Run with: promtool test rules alerts_test.yaml
# Each case has a series that fires its alert, and a time or a series beside it that does not.
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - name: a restart is not an outage
    interval: 1m
    input_series:
      - {series: 'up{job="firesteel"}', values: 1 1 1 1 0 0 1x10 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: FiresteelDown, exp_alerts: []}
      - eval_time: 30m
        alertname: FiresteelDown
        exp_alerts:
          - exp_labels: {severity: critical, job: firesteel}
            exp_annotations:
              summary: firesteel cannot be scraped, so machines may be unable to boot from the network.

  - name: nor is a missing job overlooked
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: FiresteelDown
        exp_alerts:
          - exp_labels: {severity: critical, job: firesteel}
            exp_annotations:
              summary: firesteel cannot be scraped, so machines may be unable to boot from the network.

  - name: a takeover is not an outage, and the loss of etcd is
    interval: 1m
    input_series:
      - {series: 'firesteel_leader{job="firesteel", instance="a"}', values: 1x4 0x30}
      - {series: 'firesteel_leader{job="firesteel", instance="b"}', values: 0x5 1x9 0x20}
      - {series: 'firesteel_store_reachable{job="firesteel", instance="b"}', values: 1x15 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: FiresteelNoLeader, exp_alerts: []}
      - {eval_time: 10m, alertname: FiresteelEtcdUnreachable, exp_alerts: []}
      - eval_time: 30m
        alertname: FiresteelNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, job: firesteel}
            exp_annotations:
              summary: No daemon leads, so attempts, rollouts and leases stand still.
      - eval_time: 30m
        alertname: FiresteelEtcdUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, job: firesteel, instance: b}
            exp_annotations:
              summary: This daemon cannot use etcd, so it serves no installer and takes no write.

  - name: one failed commit
    interval: 1m
    input_series:
      - {series: 'firesteel_store_commits_total{store="leases", outcome="failed"}', values: 0x12 1x30}
      - {series: 'firesteel_store_commits_total{store="events", outcome="ok"}', values: 0+9x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: FiresteelStoreFailing, exp_alerts: []}
      - eval_time: 15m
        alertname: FiresteelStoreFailing
        exp_alerts:
          - exp_labels: {severity: critical, store: leases, outcome: failed}
            exp_annotations:
              summary: Writes to the leases store fail. Check the data folder's disk or etcd, and the log.
      - {eval_time: 30m, alertname: FiresteelStoreFailing, exp_alerts: []}

  - name: slow commits
    interval: 1m
    input_series:
      - {series: 'firesteel_store_commit_duration_seconds_bucket{store="firesteel", le="1"}', values: 0+5x30}
      - {series: 'firesteel_store_commit_duration_seconds_bucket{store="firesteel", le="2.5"}', values: 0+10x30}
      - {series: 'firesteel_store_commit_duration_seconds_bucket{store="firesteel", le="+Inf"}', values: 0+10x30}
      - {series: 'firesteel_store_commit_duration_seconds_bucket{store="events", le="1"}', values: 0+19x30}
      - {series: 'firesteel_store_commit_duration_seconds_bucket{store="events", le="2.5"}', values: 0+20x30}
      - {series: 'firesteel_store_commit_duration_seconds_bucket{store="events", le="+Inf"}', values: 0+20x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: FiresteelStoreSlow, exp_alerts: []}
      - eval_time: 25m
        alertname: FiresteelStoreSlow
        exp_alerts:
          - exp_labels: {severity: warning, store: firesteel}
            exp_annotations:
              summary: Writes to the firesteel store take over a second. Check the data folder's disk or etcd.

  - name: many failures, and neither a small share nor a single one
    interval: 1m
    input_series:
      - {series: 'firesteel_boot_steps_total{step="kernel", outcome="failed"}', values: 0+2x30}
      - {series: 'firesteel_boot_steps_total{step="kernel", outcome="ok"}', values: 0+2x30}
      - {series: 'firesteel_boot_steps_total{step="loader", outcome="failed"}', values: 0+2x30}
      - {series: 'firesteel_boot_steps_total{step="loader", outcome="ok"}', values: 0+50x30}
      - {series: 'firesteel_boot_steps_total{step="config", outcome="failed"}', values: 0x10 1x20}
      - {series: 'firesteel_boot_steps_total{step="config", outcome="ok"}', values: 0x30}
      - {series: 'firesteel_boot_steps_total{step="ignored", outcome="failed"}', values: 0+50x30}
    alert_rule_test:
      - {eval_time: 0m, alertname: FiresteelBootStepFailing, exp_alerts: []}
      - eval_time: 20m
        alertname: FiresteelBootStepFailing
        exp_alerts:
          - exp_labels: {severity: warning, step: kernel}
            exp_annotations:
              summary: Over a quarter of the kernel steps fail. `firesteel events` says why.

  - name: a boot that stays stopped
    interval: 1m
    input_series:
      - {series: 'firesteel_boots_stopped{step="offer"}', values: 1x30}
      - {series: 'firesteel_boots_stopped{step="script"}', values: 1x10 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: FiresteelBootsStopped, exp_alerts: []}
      - eval_time: 20m
        alertname: FiresteelBootsStopped
        exp_alerts:
          - exp_labels: {severity: warning, step: offer}
            exp_annotations:
              summary: Boots have stopped at the offer step. `firesteel get machines` shows which, and `firesteel explain` why.

  - name: a machine that stays failed
    interval: 1m
    input_series:
      - {series: 'firesteel_machines{phase="failed"}', values: 2x30}
      - {series: 'firesteel_machines{phase="available"}', values: 9x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: FiresteelMachinesFailed, exp_alerts: []}
      - eval_time: 20m
        alertname: FiresteelMachinesFailed
        exp_alerts:
          - exp_labels: {severity: warning, phase: failed}
            exp_annotations:
              summary: Machines are failed. `firesteel get machines` says which, and why.

  - name: an attempt that nobody takes up
    interval: 5m
    input_series:
      - {series: 'firesteel_oldest_attempt_age_seconds', values: 0+300x60}
    alert_rule_test:
      - {eval_time: 3h, alertname: FiresteelAttemptStuck, exp_alerts: []}
      - eval_time: 5h
        alertname: FiresteelAttemptStuck
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An attempt has been open for four hours. It may wait for someone to start its machine.

  - name: halted, and not paused
    interval: 1m
    input_series:
      - {series: 'firesteel_rollouts{state="halted"}', values: 0x10 1x20}
      - {series: 'firesteel_rollouts{state="paused"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: FiresteelRolloutHalted, exp_alerts: []}
      - eval_time: 25m
        alertname: FiresteelRolloutHalted
        exp_alerts:
          - exp_labels: {severity: warning, state: halted}
            exp_annotations:
              summary: A rollout has halted. `firesteel get pools` says which, and why.

  - name: one refused login
    interval: 1m
    input_series:
      - {series: 'firesteel_bmc_calls_total{protocol="ipmi", operation="get_power", outcome="bad_login"}', values: 0x12 1x20}
      - {series: 'firesteel_bmc_calls_total{protocol="redfish", operation="get_power", outcome="failed"}', values: 0+1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: FiresteelBMCLoginRefused, exp_alerts: []}
      - eval_time: 20m
        alertname: FiresteelBMCLoginRefused
        exp_alerts:
          - exp_labels: {severity: warning, protocol: ipmi}
            exp_annotations:
              summary: A BMC refuses its ipmi login. `firesteel get machines` shows an error as its power.

  - name: many BMCs fail, and not one among many
    interval: 1m
    input_series:
      - {series: 'firesteel_bmc_calls_total{protocol="ipmi", operation="get_power", outcome="failed"}', values: 0+2x30}
      - {series: 'firesteel_bmc_calls_total{protocol="ipmi", operation="get_power", outcome="ok"}', values: 0+2x30}
      - {series: 'firesteel_bmc_calls_total{protocol="redfish", operation="get_power", outcome="failed"}', values: 0+1x30}
      - {series: 'firesteel_bmc_calls_total{protocol="redfish", operation="get_power", outcome="ok"}', values: 0+50x30}
    alert_rule_test:
      - {eval_time: 0m, alertname: FiresteelBMCCallsFailing, exp_alerts: []}
      - eval_time: 20m
        alertname: FiresteelBMCCallsFailing
        exp_alerts:
          - exp_labels: {severity: warning, protocol: ipmi}
            exp_annotations:
              summary: Over a quarter of the ipmi calls fail. Check the network to the BMCs.

  - name: lost messages, apart from a flood of discovered machines
    interval: 1m
    input_series:
      - {series: 'firesteel_webhook_messages_total{outcome="refused"}', values: 0x12 3x20}
      - {series: 'firesteel_webhook_messages_total{outcome="limited"}', values: 0+99x30}
      - {series: 'firesteel_webhook_messages_total{outcome="delivered"}', values: 0+9x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: FiresteelWebhookLosingMessages, exp_alerts: []}
      - eval_time: 20m
        alertname: FiresteelWebhookLosingMessages
        exp_alerts:
          - exp_labels: {severity: warning, outcome: refused}
            exp_annotations:
              summary: Messages for the webhook are lost (refused). The log says why.

  - name: a backup after one day, a restart after two, and then none
    interval: 5m
    input_series:
      - {series: 'firesteel_last_backup_timestamp_seconds', values: 0x287 86400x287 0x400}
    alert_rule_test:
      - {eval_time: 12h, alertname: FiresteelBackupOverdue, exp_alerts: []}
      - {eval_time: 60h, alertname: FiresteelBackupOverdue, exp_alerts: []}
      - eval_time: 74h
        alertname: FiresteelBackupOverdue
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No backup was taken for two days. Run `firesteel backup` from a timer.

  - name: never a backup
    interval: 5m
    input_series:
      - {series: 'firesteel_last_backup_timestamp_seconds', values: 0x620}
    alert_rule_test:
      - {eval_time: 40h, alertname: FiresteelBackupOverdue, exp_alerts: []}
      - eval_time: 50h
        alertname: FiresteelBackupOverdue
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No backup was taken for two days. Run `firesteel backup` from a timer.

  - name: ten days left, and neither a year nor no TLS
    interval: 5m
    input_series:
      - {series: 'firesteel_api_certificate_expiry_timestamp_seconds{instance="soon"}', values: 864000x30}
      - {series: 'firesteel_api_certificate_expiry_timestamp_seconds{instance="later"}', values: 31536000x30}
      - {series: 'firesteel_api_certificate_expiry_timestamp_seconds{instance="plain"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 30m, alertname: FiresteelCertificateExpiring, exp_alerts: []}
      - eval_time: 2h
        alertname: FiresteelCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, instance: soon}
            exp_annotations:
              summary: The API's certificate expires within two weeks. Renew the file in --api-cert.

  - name: a store that cannot be read
    interval: 5m
    input_series:
      - {series: 'firesteel_stores_unreadable', values: 0x6 1x30}
    alert_rule_test:
      - {eval_time: 35m, alertname: FiresteelStoreUnreadable, exp_alerts: []}
      - eval_time: 2h
        alertname: FiresteelStoreUnreadable
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The tokens or the audit trail cannot be read. The log says what to do.

  - name: claims that stay paused
    interval: 5m
    input_series:
      - {series: 'firesteel_claims_paused', values: 0x6 1x30}
    alert_rule_test:
      - {eval_time: 35m, alertname: FiresteelClaimsPaused, exp_alerts: []}
      - eval_time: 2h
        alertname: FiresteelClaimsPaused
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Nothing is claimed since a restore. Run `firesteel claims resume`.

  - name: a queue that never empties
    interval: 5m
    input_series:
      - {series: 'firesteel_webhook_messages_waiting', values: 0x6 1x30}
    alert_rule_test:
      - {eval_time: 35m, alertname: FiresteelWebhookBehind, exp_alerts: []}
      - eval_time: 2h
        alertname: FiresteelWebhookBehind
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Messages have waited an hour for the webhook's receiver.
