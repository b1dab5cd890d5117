name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 50
    steps:
      - uses: actions/checkout@v4
        with:
          # The API is compared with that of the release's commit.
          fetch-depth: 0
      # The expected compiler messages are those of this toolchain.
      - run: rustup toolchain install 1.95.0 --profile default && rustup default 1.95.0
      - run: bash .ci/run

  test:
    name: tests on ${{ matrix.os }} with Rust ${{ matrix.rust }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, rust: 1.95.0 }
          - { os: macos-latest, rust: 1.95.0 }
          # The workspace's rust-version.
          - { os: ubuntu-latest, rust: 1.89.0 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    env:
      RUSTUP_TOOLCHAIN: ${{ matrix.rust }}
      CARGO_INCREMENTAL: 0
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install ${{ matrix.rust }} --profile minimal --no-self-update
      - run: cargo test --workspace --locked --no-fail-fast
