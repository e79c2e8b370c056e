groups:
  - name: jobperf-jobs
    rules:
      # The job still holds the GPU, and held it when the time began.
      - record: job_gpu:jobperf_idle:count
        expr: |
          count by (job_id, user) (
            max_over_time(jobperf_job_gpu_utilization_percent[30m]) < 1
            and jobperf_job_gpu_utilization_percent
            and jobperf_job_gpu_utilization_percent offset 30m
          )

      - record: job_gpu:jobperf_underused:count
        expr: |
          count by (job_id, user) (
            avg_over_time(jobperf_job_gpu_utilization_percent[60m]) < 15
            and max_over_time(jobperf_job_gpu_utilization_percent[30m]) >= 1
            and jobperf_job_gpu_utilization_percent
            and jobperf_job_gpu_utilization_percent offset 60m
          )

      # The raw id of an array's last task also names the whole array, so such a task gets the label "task".
      - record: job_task:jobperf_array_task:max
        expr: topk by (job_id, user) (1, max by (job_id, user, task) (jobperf_job_array_task_info))

      - alert: JobGpuIdle
        expr: |
          job_gpu:jobperf_idle:count * on (job_id, user) group_left (task) job_task:jobperf_array_task:max
          or on (job_id, user) job_gpu:jobperf_idle:count
        labels:
          severity: warning
        annotations:
          summary: >-
            Job {{ or $labels.task $labels.job_id }} of {{ $labels.user }} has left {{ $value }} of its GPUs idle for 30m.

      - alert: JobGpuUnderused
        expr: |
          job_gpu:jobperf_underused:count * on (job_id, user) group_left (task) job_task:jobperf_array_task:max
          or on (job_id, user) job_gpu:jobperf_underused:count
        labels:
          severity: warning
        annotations:
          summary: >-
            Job {{ or $labels.task $labels.job_id }} of {{ $labels.user }} has used {{ $value }} of its GPUs
            for less than 15 % of the last 60m.

      - alert: JobNearMemoryLimit
        expr: |
          (jobperf_job_memory_bytes / (jobperf_job_memory_limit_bytes > 0) > 0.9)
            * on (job_id, user) group_left (task) job_task:jobperf_array_task:max
          or on (job_id, user, node) jobperf_job_memory_bytes / (jobperf_job_memory_limit_bytes > 0) > 0.9
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            Job {{ or $labels.task $labels.job_id }} of {{ $labels.user }} holds {{ $value | humanizePercentage }}
            of its memory limit on {{ $labels.node }}.

  - name: jobperf-service
    rules:
      - alert: JobperfdDown
        expr: up{job="jobperfd"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "jobperfd does not answer at {{ $labels.instance }}."

      - alert: JobperfdStalled
        expr: time() - jobperfd_last_sample_time_seconds > 120
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "jobperfd on {{ $labels.node }} took its last sample {{ $value | humanizeDuration }} ago."

      - alert: JobperfdDeliveryFailing
        expr: jobperfd_delivery_up == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "jobperfd on {{ $labels.node }} cannot write to the {{ $labels.destination }}."

      - alert: JobperfdFilesUnreadable
        expr: jobperfd_unreadable_files > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "jobperfd on {{ $labels.node }} keeps {{ $value }} files that it cannot read; its log names them."

      - alert: JobperfdDeliveryDropping
        expr: increase(jobperfd_delivery_dropped_total[1h]) > 0
        labels:
          severity: critical
        annotations:
          summary: "jobperfd on {{ $labels.node }} has dropped items meant for the {{ $labels.destination }}."
