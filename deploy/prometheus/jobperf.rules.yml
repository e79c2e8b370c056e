groups:
  - name: jobperf-jobs
    rules:
      - alert: JobGpuIdle
        # The job still holds the GPU, and held it when the time began.
        expr: |
          count by (job_id, user) (
            max_over_time(jobperf_job_gpu_utilization_percent[30m]) < 1
            and jobperf_job_gpu_utilization_percent
            and jobperf_job_gpu_utilization_percent offset 30m
          )
        labels:
          severity: warning
        annotations:
          summary: "Job {{ $labels.job_id }} of {{ $labels.user }} has left {{ $value }} of its GPUs idle for 30m."

      - alert: JobNearMemoryLimit
        expr: jobperf_job_memory_bytes / (jobperf_job_memory_limit_bytes > 0) > 0.9
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            Job {{ $labels.job_id }} of {{ $labels.user }} holds {{ $value | humanizePercentage }}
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

      - alert: JobperfdDeliveryDropping
        expr: increase(jobperfd_delivery_dropped_total[1h]) > 0
        labels:
          severity: critical
        annotations:
          summary: "jobperfd on {{ $labels.node }} has dropped items meant for the {{ $labels.destination }}."
