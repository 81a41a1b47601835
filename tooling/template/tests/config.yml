# `rocmtest run --extended` runs these, and compares each score with those of earlier runs.
Config:
  Benchmarks:
    - name: saxpy
      command: saxpy_benchmark -N 1M  # a name from rocmtest_add_program
      pattern: 'bandwidth: (\S+) GB/s'
      unit: GB/s
      direction: higher
