name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      # The oldest version that is supported. The expected compiler errors are its own.
      - run: rustup toolchain install 1.95.0 --profile default && rustup default 1.95.0
      - run: .ci/run

  each-feature:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        feature: [64-column-tables, graphql, http, nats, parquet, postgres, postgres-tls, solana, sqlite, streaming, sui]
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --locked -p supra-indexer --no-default-features --features ${{ matrix.feature }}

  semver:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      # The tool reads rustdoc's JSON, so it and Rust must both be recent.
      - run: rustup update stable && rustup default stable
      - run: cargo install --locked cargo-semver-checks
      - run: tests/semver
