name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: ci/set-up
      - run: sudo ci/check

  windows-programs:
    runs-on: ubuntu-24.04
    container: debian:12 # Ubuntu has no Catch2 2
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends \
            make g++-mingw-w64-x86-64-posix googletest catch2 python3-venv
          python3 -m venv .venv
          .venv/bin/pip install --quiet .
          PATH=$PWD/.venv/bin:$PATH ci/windows-programs build-windows
      - uses: actions/upload-artifact@v4
        with:
          name: windows-programs
          path: |
            build-windows/*.exe
            build-windows/*.dll
            build-windows/*.whl
            build-windows/*.pyz

  windows:
    needs: windows-programs
    runs-on: windows-2025
    timeout-minutes: 45
    env:
      ROCMTEST_WINDOWS_PROGRAMS: ${{ github.workspace }}/build-windows
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: windows-programs
          path: build-windows
      - run: python -m pip install (Get-Item build-windows/*.whl) flask hypothesis perfetto waitress
      - run: python -m pytest -n auto '@tooling/tests/windows/applicable.txt'
