name: Test

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
          rustup default "$version"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            ~/.cache/weir-lab
          key: test-${{ hashFiles('Cargo.lock', 'tests/lab/src/tools.rs') }}
      - name: Allow user namespaces, which give weir an empty root and Argo CD a network of its own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run

  image:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag weir .
      - run: docker run --rm --read-only --cap-drop ALL --tmpfs /tls:mode=1777 weir certs --dir /tls --host localhost

  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      WEIR_E2E_IMAGE: weir:e2e
      WEIR_E2E_EARLIER_IMAGE: weir:2314f3d
      WEIR_E2E_OPERATOR_IMAGE: apache/flink-kubernetes-operator:1.7.0
      WEIR_E2E_FLINK_IMAGE: flink:1.18
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The earlier release comes from the history.
          fetch-depth: 0
      - name: Install Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          rustup default "$version"
      - name: Build both images
        run: |
          docker build --tag "$WEIR_E2E_IMAGE" .
          git archive 2314f3d | docker build --tag "$WEIR_E2E_EARLIER_IMAGE" -
      - name: Fetch the operator's chart
        run: |
          release=flink-kubernetes-operator-1.7.0
          helm pull "https://archive.apache.org/dist/flink/$release/$release-helm.tgz" --untar --untardir "$RUNNER_TEMP"
          echo "WEIR_E2E_OPERATOR_CHART=$RUNNER_TEMP/flink-kubernetes-operator" >> "$GITHUB_ENV"
      - name: Start kind
        run: |
          kind create cluster --kubeconfig "$RUNNER_TEMP/kubeconfig" --wait 5m
          kind load docker-image "$WEIR_E2E_IMAGE" "$WEIR_E2E_EARLIER_IMAGE"
          echo "WEIR_E2E_KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"
      - run: cargo test --locked --test e2e
      - if: failure() && env.WEIR_E2E_KUBECONFIG
        run: kubectl --kubeconfig "$WEIR_E2E_KUBECONFIG" get pods,flinkdeployments,events --all-namespaces
