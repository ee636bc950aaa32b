name: Agents

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  suite:
    strategy:
      fail-fast: false
      matrix:
        agent: [claude, codex, gemini, opencode, copilot]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with: { node-version-file: package.json }
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq tmux nats-server
      # Codex's sandbox needs a user namespace.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo env "PATH=$PATH" scripts/test-agents ${{ matrix.agent }}

  mix:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with: { node-version-file: package.json }
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq tmux
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo env "PATH=$PATH" scripts/test-agents -- -t "a mix|a pool"
