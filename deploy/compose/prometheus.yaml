global: {scrape_interval: 15s}
rule_files: [rules.yaml]
scrape_configs:
  - job_name: ibscope
    static_configs: [{targets: ["receiver:9343", "worker:9343", "attribute:9343", "findings:9343"]}]
