# The input is the cluster, so these check whole folders, not only the files that changed.
- id: weir-check
  name: weir check
  description: Checks Flink and Spark manifests. pre-commit builds weir with cargo.
  entry: weir check
  args: [.]
  language: rust
  files: \.(ya?ml|json)$
  pass_filenames: false
- id: weir-check-system
  name: weir check
  description: Checks Flink and Spark manifests with the weir that is on PATH.
  entry: weir check
  args: [.]
  language: system
  files: \.(ya?ml|json)$
  pass_filenames: false
