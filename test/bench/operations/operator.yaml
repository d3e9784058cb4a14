name: bench
controllers:
  Bench:
    state: configMap
