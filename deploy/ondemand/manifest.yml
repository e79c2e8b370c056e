---
name: jobperf
category: Interactive Apps
subcategory: Monitoring
role: batch_connect
description: |
  Shows what your jobs use, on every node and GPU, and what to request next time.
