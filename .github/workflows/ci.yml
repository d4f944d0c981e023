name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions: {}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        # The oldest Node that the package allows, and the image's.
        node: [20, 24]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # The upgrade tests build the released commits.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with:
          node-version: ${{ matrix.node }}
          package-manager-cache: false
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          init-shell: none
      - name: Run every check as root, which the kubelet needs
        run: |
          sudo chown --recursive root: .
          sudo --set-home env "PATH=$PATH" TOWLINE_NODE=required .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: docker build --tag towline .
      - name: Start the agent's program and its tools as a user with no passwd entry
        run: |
          run() { docker run --rm --read-only --user 1000650000:0 "$@"; }
          run towline --version
          for tool in helm kustomize cue; do run --entrypoint "$tool" towline version; done
      - name: Check that the image's Node accepts the certificate of an IPv6 address, which 24.17 did not
        run: |
          docker run --rm --entrypoint node towline --eval \
            "assert.ifError(tls.checkServerIdentity('fd00::1', { subject: {}, subjectaltname: 'IP Address:FD00:0:0:0:0:0:0:1' }))"
