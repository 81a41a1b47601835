name: Tests

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  tests:
    # This runner has no GPU, so kernels run on its CPU. On a runner that has one, add
    # `-- --require gpu` to the first nox command.
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      # A variable of the repository: a git URL of rocmtest, or the path of a wheel kept here.
      ROCMTEST_FROM: ${{ vars.ROCMTEST_FROM }}
    steps:
      - name: Check that there is a rocmtest to install
        if: env.ROCMTEST_FROM == ''
        run: |
          echo "::error::Set the repository variable ROCMTEST_FROM to a git URL or a wheel of rocmtest"
          exit 1
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install nox
      - run: nox -s tests tests_install
      - run: nox -s sanitize
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: reports
          path: build*/rocprof-sys-pytest-output
