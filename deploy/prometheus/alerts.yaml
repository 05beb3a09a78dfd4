# Example alerts for firesteel. Name this file in Prometheus's rule_files, and fit the thresholds to your site.
# They expect a scrape job called firesteel.
groups:
  - name: firesteel
    rules:
      - alert: FiresteelDown
        expr: up{job="firesteel"} == 0 or absent(up{job="firesteel"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: firesteel cannot be scraped, so machines may be unable to boot from the network.

      - alert: FiresteelEtcdUnreachable
        expr: firesteel_store_reachable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: This daemon cannot use etcd, so it serves no installer and takes no write.

      - alert: FiresteelNoLeader
        expr: max by (job) (firesteel_leader) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No daemon leads, so attempts, rollouts and leases stand still.

      - alert: FiresteelStoreFailing
        expr: increase(firesteel_store_commits_total{outcome="failed"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Writes to the {{ $labels.store }} store fail. Check the data folder's disk or etcd, and the log.

      - alert: FiresteelStoreSlow
        expr: histogram_quantile(0.9, rate(firesteel_store_commit_duration_seconds_bucket[10m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Writes to the {{ $labels.store }} store take over a second. Check the data folder's disk or etcd.

      - alert: FiresteelBootStepFailing
        expr: |
          sum without (outcome) (increase(firesteel_boot_steps_total{outcome="failed", step!="ignored"}[15m])) >= 5
          and
          sum without (outcome) (increase(firesteel_boot_steps_total{outcome="failed"}[15m]))
            / sum without (outcome) (increase(firesteel_boot_steps_total[15m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a quarter of the {{ $labels.step }} steps fail. `firesteel events` says why.

      - alert: FiresteelBootsStopped
        expr: firesteel_boots_stopped > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Boots have stopped at the {{ $labels.step }} step. `firesteel get machines` shows which, and `firesteel explain` why.

      - alert: FiresteelMachinesFailed
        expr: firesteel_machines{phase="failed"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Machines are failed. `firesteel get machines` says which, and why.

      - alert: FiresteelAttemptStuck
        expr: firesteel_oldest_attempt_age_seconds > 4 * 3600
        labels: {severity: warning}
        annotations:
          summary: An attempt has been open for four hours. It may wait for someone to start its machine.

      - alert: FiresteelRolloutHalted
        expr: firesteel_rollouts{state="halted"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A rollout has halted. `firesteel get pools` says which, and why.

      - alert: FiresteelBMCLoginRefused
        expr: sum without (operation, outcome) (increase(firesteel_bmc_calls_total{outcome="bad_login"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A BMC refuses its {{ $labels.protocol }} login. `firesteel get machines` shows an error as its power.

      - alert: FiresteelBMCCallsFailing
        expr: |
          sum without (operation, outcome) (increase(firesteel_bmc_calls_total{outcome=~"failed|refused"}[15m])) >= 5
          and
          sum without (operation, outcome) (increase(firesteel_bmc_calls_total{outcome=~"failed|refused"}[15m]))
            / sum without (operation, outcome) (increase(firesteel_bmc_calls_total[15m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a quarter of the {{ $labels.protocol }} calls fail. Check the network to the BMCs.

      - alert: FiresteelWebhookLosingMessages
        expr: increase(firesteel_webhook_messages_total{outcome=~"refused|expired|overflow"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages for the webhook are lost ({{ $labels.outcome }}). The log says why.

      # The gauge starts again at 0 with the daemon, so this looks back. It spares a daemon's first two days.
      - alert: FiresteelBackupOverdue
        expr: |
          time() - max_over_time(firesteel_last_backup_timestamp_seconds[2d]) > 2 * 86400
          and last_over_time(firesteel_last_backup_timestamp_seconds[1d] offset 2d)
          and firesteel_last_backup_timestamp_seconds
        labels: {severity: warning}
        annotations:
          summary: No backup was taken for two days. Run `firesteel backup` from a timer.

      - alert: FiresteelCertificateExpiring
        expr: (firesteel_api_certificate_expiry_timestamp_seconds > 0) - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The API's certificate expires within two weeks. Renew the file in --api-cert.

      - alert: FiresteelStoreUnreadable
        expr: firesteel_stores_unreadable > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The tokens or the audit trail cannot be read. The log says what to do.

      - alert: FiresteelClaimsPaused
        expr: firesteel_claims_paused > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Nothing is claimed since a restore. Run `firesteel claims resume`.

      - alert: FiresteelWebhookBehind
        expr: firesteel_webhook_messages_waiting > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Messages have waited an hour for the webhook's receiver.
