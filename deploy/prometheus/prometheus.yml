# A whole configuration; or copy rule_files and scrape_configs into yours.
global:
  evaluation_interval: 30s

rule_files:
  - jobperf.rules.yml

scrape_configs:
  - job_name: jobperfd # the rules and dashboards know it by this name
    scrape_interval: 30s # a multiple of jobperfd's 10 s, or rates will waver
    static_configs:
      - targets: ["node001:9477", "node002:9477"]
