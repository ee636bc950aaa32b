name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with: { node-version-file: package.json }
      - run: .ci/run

  build:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with: { node-version-file: package.json }
      - run: '[ "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)" ]'
      - run: SWARMFORGE_TEST_RUNTIME=deno scripts/test test/e2e
      - run: scripts/test-git awkward
      - run: MODEL_RUNS=10 scripts/test task-model
      - run: scripts/test-install
      - run: scripts/build --all
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: dist/release/
          if-no-files-found: error

  try:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, os: ubuntu-latest }
          - { platform: linux-arm64, os: ubuntu-24.04-arm }
          - { platform: darwin-x64, os: macos-15-intel }
          - { platform: darwin-arm64, os: macos-latest }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: dist/release
      - run: shasum -a 256 -c SHA256SUMS && tar -xzf swarmforge-*-${{ matrix.platform }}.tar.gz
        working-directory: dist/release
      - run: scripts/try-binary dist/release/swarmforge

  release:
    needs: try
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: dist/release
      - run: gh release create "$GITHUB_REF_NAME" dist/release/* --verify-tag --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
