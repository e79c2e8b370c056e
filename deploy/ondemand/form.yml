---
# The name of your file in /etc/ood/config/clusters.d.
cluster: "my_cluster"
attributes:
  bc_num_hours:
    label: "Hours for which the page stays up"
    value: 1
form:
  - bc_num_hours
  - bc_account
  - bc_queue
