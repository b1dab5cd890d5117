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

  gmod:
    name: the Garry's Mod module for ${{ matrix.platform }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux, os: ubuntu-22.04, target: i686-unknown-linux-gnu, library: libgmsv_cityrp.so }
          - { platform: linux64, os: ubuntu-22.04, target: x86_64-unknown-linux-gnu, library: libgmsv_cityrp.so }
          - { platform: win32, os: windows-latest, target: i686-pc-windows-msvc, library: gmsv_cityrp.dll }
          - { platform: win64, os: windows-latest, target: x86_64-pc-windows-msvc, library: gmsv_cityrp.dll }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - if: matrix.platform == 'linux'
        run: sudo apt-get update -qq && sudo apt-get install -qq -y gcc-multilib
      - run: rustup toolchain install 1.95.0 --profile minimal --no-self-update --target ${{ matrix.target }}
      - run: cargo build --release --locked -p cityrp-gmod --target ${{ matrix.target }}
      - run: bash bindings/gmod/package target/${{ matrix.target }}/release/${{ matrix.library }} ${{ matrix.platform }} dist
      - uses: actions/upload-artifact@v4
        with:
          name: cityrp-gmod-${{ matrix.platform }}
          path: dist
