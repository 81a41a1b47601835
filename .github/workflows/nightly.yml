# The full suites every night, with extended tests where they are switched on.
# docs/how-to/benchmarks.md lists the repository variables and the secret that this reads.
name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      extended:
        description: Also run benchmarks and functional tests
        type: boolean
      projects:
        description: Only these jobs or suites, with commas
        default: "*"

permissions:
  contents: read

# Two nights at once would measure each other.
concurrency: nightly

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      merge: ${{ steps.plan.outputs.merge }}
      count: ${{ steps.plan.outputs.count }}
    steps:
      - uses: actions/checkout@v4
      - run: python3 -m venv .venv && .venv/bin/pip install . && echo "$PWD/.venv/bin" >>"$GITHUB_PATH"
      - id: plan
        env:
          RUN_EXTENDED_TESTS: ${{ inputs.extended || vars.RUN_EXTENDED_TESTS }}
          PROJECTS_TO_TEST: ${{ inputs.projects }}
          AMDGPU_FAMILIES: ${{ vars.AMDGPU_FAMILIES }}
          RUNNER: ${{ vars.TEST_RUNS_ON }}
          BENCHMARK_RUNNER: ${{ vars.BENCHMARK_RUNS_ON }}
        run: rocmtest matrix --runs-on "$RUNNER" --benchmark-runs-on "$BENCHMARK_RUNNER"

  test:
    name: ${{ matrix.job_name }} ${{ matrix.family }} ${{ matrix.shard }}/${{ matrix.total_shards }}
    needs: plan
    if: needs.plan.outputs.count != '0'
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.runs_on }}
    timeout-minutes: ${{ matrix.timeout_minutes }}
    steps:
      - uses: actions/checkout@v4
      - run: python3 -m venv .venv && .venv/bin/pip install . && echo "$PWD/.venv/bin" >>"$GITHUB_PATH"
      # With status 3 some targets did not build, and their tests fail with the compiler's message.
      - run: rocmtest build || [ $? = 3 ]
      - name: Test
        env:
          AMDGPU_FAMILIES: ${{ matrix.family }}
          ARTIFACT_RUN_ID: ${{ github.run_id }}
          BENCHMARK_DB_URL: ${{ vars.BENCHMARK_DB_URL }}
          BENCHMARK_DB_FALLBACK_URL: ${{ vars.BENCHMARK_DB_FALLBACK_URL }}
          API_KEY: ${{ secrets.BENCHMARK_API_KEY }}
          # Outside the checkout, which the next job cleans, so that unsent uploads survive.
          ROCMTEST_RESULTS_DIR: ~/.local/share/rocmtest/results
          # A family's job must not pass on the CPU.
          REQUIRE: ${{ matrix.family && 'gpu' || '' }}
          LKG: ${{ vars.REQUIRE_LKG == 'true' && 'lkg' || '' }}
          SHARD: ${{ matrix.shard }}/${{ matrix.total_shards }}
        run: ${{ matrix.test_script }} --require="$REQUIRE,$LKG" --shard "$SHARD" --output-dir shard
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard.${{ matrix.job_name }}.${{ matrix.family }}.${{ matrix.shard }}
          path: shard
          overwrite: true

  merge:
    name: merge ${{ matrix.job_name }} ${{ matrix.family }}
    needs: [plan, test]
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.count != '0' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.merge) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - run: python3 -m venv .venv && .venv/bin/pip install . && echo "$PWD/.venv/bin" >>"$GITHUB_PATH"
      - uses: actions/download-artifact@v4
        with:
          pattern: shard.${{ matrix.job_name }}.${{ matrix.family }}.*
          path: shards
      - run: rocmtest report merge shards/*/ --output-dir merged
      # A night that failed is recorded too. This runner keeps nothing, so it needs the server.
      - name: Record the tests
        if: ${{ !cancelled() && vars.BENCHMARK_DB_URL != '' && hashFiles('merged/results.json') != '' }}
        env:
          BENCHMARK_DB_URL: ${{ vars.BENCHMARK_DB_URL }}
          BENCHMARK_DB_FALLBACK_URL: ${{ vars.BENCHMARK_DB_FALLBACK_URL }}
          API_KEY: ${{ secrets.BENCHMARK_API_KEY }}
        run: rocmtest history add merged
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report.${{ matrix.job_name }}.${{ matrix.family }}
          path: merged
          overwrite: true
