name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: bazel-contrib/setup-bazel@0.15.0
        with:
          bazelisk-cache: true
          disk-cache: ci
          repository-cache: true
      - uses: dtolnay/rust-toolchain@1.95.0
        with:
          components: clippy, rustfmt
      - run: tools/test
        env:
          WHETSTONE_BUILD: bazel

  # The rest of the end-to-end tests need /proc, namespaces or Chromium.
  macos:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: dtolnay/rust-toolchain@1.95.0
      - run: tools/setup
      - run: cargo test --locked --workspace --no-fail-fast --lib --bins
      - run: >-
          cargo test --locked --workspace --test e2e --
          contract:: environment::denials environment::setup hosts:: package:: plugins::confinement plugins::lists
          plugins::promotion plugins::staleness plugins::starters tasks::claims tasks::contracts tasks::land tasks::review
