---
batch_connect:
  template: "basic"
script:
  # For PBS: ["-l", "select=1:ncpus=1:mem=1gb"]
  native: ["--ntasks=1", "--mem=1G"]
