# For `promtool test rules`. Values are a minute apart.
rule_files:
  - ../../deploy/prometheus/jobperf.rules.yml
evaluation_interval: 1m

tests:
  - name: idle GPUs
    interval: 1m
    input_series:
      - series: jobperf_job_gpu_utilization_percent{job_id="1", user="alice", node="n1", gpu="a"}
        values: 0x40 stale
      - series: jobperf_job_gpu_utilization_percent{job_id="1", user="alice", node="n2", gpu="b"}
        values: 0x40 stale
      - series: jobperf_job_gpu_utilization_percent{job_id="1", user="alice", node="n2", gpu="c"}
        values: 90x40 stale
      # Two that take turns, and one whose job starts late.
      - series: jobperf_job_gpu_utilization_percent{job_id="2", user="bob", node="n3", gpu="d"}
        values: 0x19 80x19 0x19
      - series: jobperf_job_gpu_utilization_percent{job_id="2", user="bob", node="n3", gpu="e"}
        values: 80x19 0x19 80x19
      - series: jobperf_job_gpu_utilization_percent{job_id="3", user="bob", node="n4", gpu="f"}
        values: _x20 0x40
    alert_rule_test:
      - { alertname: JobGpuIdle, eval_time: 29m }
      - alertname: JobGpuIdle
        eval_time: 35m
        exp_alerts:
          - exp_labels: { job_id: "1", user: alice, severity: warning }
            exp_annotations: { summary: Job 1 of alice has left 2 of its GPUs idle for 30m. }
      - { alertname: JobGpuIdle, eval_time: 42m } # the job has ended

  - name: underused GPUs, and an array's last task
    interval: 1m
    input_series:
      - series: jobperf_job_gpu_utilization_percent{job_id="1", user="alice", node="n1", gpu="a"}
        values: 2x70
      - series: jobperf_job_gpu_utilization_percent{job_id="2", user="alice", node="n1", gpu="b"}
        values: 8x70
      - series: jobperf_job_gpu_utilization_percent{job_id="2", user="alice", node="n1", gpu="c"}
        values: 90x70
      - series: jobperf_job_gpu_utilization_percent{job_id="94", user="bob", node="n2", gpu="d"}
        values: 0x70
      - series: jobperf_job_array_task_info{job_id="94", user="bob", node="n2", task="94_2"}
        values: 1x70
      # One whose steps say different things must not break the rule for everyone.
      - { series: 'jobperf_job_array_task_info{job_id="7", user="eve", node="n1", task="7_1"}', values: 1x70 }
      - { series: 'jobperf_job_array_task_info{job_id="7", user="eve", node="n2", task="7_2"}', values: 1x70 }
    alert_rule_test:
      - { alertname: JobGpuUnderused, eval_time: 59m }
      - alertname: JobGpuUnderused
        eval_time: 65m
        exp_alerts:
          - exp_labels: { job_id: "1", user: alice, severity: warning }
            exp_annotations: { summary: Job 1 of alice has used 1 of its GPUs for less than 15 % of the last 60m. }
          - exp_labels: { job_id: "2", user: alice, severity: warning }
            exp_annotations: { summary: Job 2 of alice has used 1 of its GPUs for less than 15 % of the last 60m. }
      - alertname: JobGpuIdle
        eval_time: 65m
        exp_alerts:
          - exp_labels: { job_id: "94", task: "94_2", user: bob, severity: warning }
            exp_annotations: { summary: Job 94_2 of bob has left 1 of its GPUs idle for 30m. }

  - name: memory
    interval: 1m
    input_series:
      - series: jobperf_job_memory_bytes{job_id="1", user="alice", node="n1"}
        values: 50 99 50 95x5
      - series: jobperf_job_memory_limit_bytes{job_id="1", user="alice", node="n1"}
        values: 100x8
      - series: jobperf_job_memory_bytes{job_id="2", user="bob", node="n1"}
        values: 89x8
      - series: jobperf_job_memory_limit_bytes{job_id="2", user="bob", node="n1"}
        values: 100x8
      - series: jobperf_job_memory_bytes{job_id="3", user="bob", node="n1"} # without a limit
        values: 500x8
    alert_rule_test:
      - { alertname: JobNearMemoryLimit, eval_time: 1m }
      - alertname: JobNearMemoryLimit
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job_id: "1", user: alice, node: n1, severity: warning }
            exp_annotations: { summary: Job 1 of alice holds 95% of its memory limit on n1. }

  - name: down
    interval: 1m
    input_series:
      - { series: 'up{job="jobperfd", instance="n1:9477"}', values: 0x10 }
      - { series: 'up{job="jobperfd", instance="n2:9477"}', values: 1x7 0 0 1 }
      - { series: 'up{job="other", instance="n1:9100"}', values: 0x10 }
    alert_rule_test:
      - alertname: JobperfdDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: { job: jobperfd, instance: "n1:9477", severity: warning }
            exp_annotations: { summary: "jobperfd does not answer at n1:9477." }

  - name: stalled
    interval: 1m
    input_series:
      - { series: 'jobperfd_last_sample_time_seconds{node="n1"}', values: 0 60x9 }
      - { series: 'jobperfd_last_sample_time_seconds{node="n2"}', values: 0+60x10 }
    alert_rule_test:
      - { alertname: JobperfdStalled, eval_time: 5m }
      - alertname: JobperfdStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: { node: n1, severity: warning }
            exp_annotations: { summary: jobperfd on n1 took its last sample 9m 0s ago. }

  - name: delivery
    interval: 1m
    input_series:
      - { series: 'jobperfd_delivery_up{node="n1", destination="database"}', values: 0x20 }
      - { series: 'jobperfd_delivery_up{node="n1", destination="reports"}', values: 0x9 1x10 }
      - { series: 'jobperfd_delivery_dropped_total{node="n1", destination="database"}', values: 0x17 3x80 }
      - { series: 'jobperfd_delivery_dropped_total{node="n1", destination="reports"}', values: 0x98 }
    alert_rule_test:
      - { alertname: JobperfdDeliveryFailing, eval_time: 9m }
      - alertname: JobperfdDeliveryFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: { node: n1, destination: database, severity: warning }
            exp_annotations: { summary: jobperfd on n1 cannot write to the database. }
      - { alertname: JobperfdDeliveryDropping, eval_time: 16m }
      - alertname: JobperfdDeliveryDropping
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: n1, destination: database, severity: critical }
            exp_annotations: { summary: jobperfd on n1 has dropped items meant for the database. }
      - { alertname: JobperfdDeliveryDropping, eval_time: 90m }
