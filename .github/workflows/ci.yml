name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        # The oldest that we support, and that of the image.
        node: [20, 24]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      # The test programs come from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
        env:
          TEST_GLOBAL_INSTALL: "1"

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --tag hetzner-autoscaler .
      - name: Run the demo as the chart would run the image
        run: docker run --rm --read-only --cap-drop=ALL --network=none hetzner-autoscaler demo
