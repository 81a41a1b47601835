Config:
  Benchmarks:
    - {name: rate, command: echo rate=7, pattern: 'rate=(\S+)', unit: GB/s, direction: higher}
