name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    outputs:
      cells: ${{ steps.cells.outputs.names }}
    steps:
      - uses: actions/checkout@v7
        with:
          # Releases are found in history.
          fetch-depth: 0
      - run: .ci/run --no-matrix
      - id: cells
        run: |
          names=$(cargo xtask matrix --list)
          echo "names=$names" >> "$GITHUB_OUTPUT"

  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - run: rustup toolchain install
      - run: cargo clippy --workspace --all-targets --all-features --locked -- -D warnings
      - run: cargo test --workspace --all-features --locked

  matrix:
    needs: checks
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        cell: ${{ fromJSON(needs.checks.outputs.cells) }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - run: rustup toolchain install
      - run: cargo xtask matrix "$CELL"
        env:
          CELL: ${{ matrix.cell }}
