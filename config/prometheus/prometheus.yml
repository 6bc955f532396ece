global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: freshet
    authorization:
      credentials_file: /tokens/read
    static_configs:
      - targets: ["freshet:8790"]
