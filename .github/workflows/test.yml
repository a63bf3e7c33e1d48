name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  WERROR: 1

jobs:
  test:
    name: PostgreSQL ${{ matrix.postgres }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        postgres: [15, 16, 17, 18]
    env:
      MAJOR: ${{ matrix.postgres }}
      PG_CONFIG: /usr/lib/postgresql/${{ matrix.postgres }}/bin/pg_config
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # test-update builds the last release from the history
      - name: Install PostgreSQL from the PostgreSQL project's packages
        run: |
          sudo apt-get update
          sudo apt-get install -y postgresql-common
          sudo /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
          sudo apt-get install -y "postgresql-$MAJOR" "postgresql-server-dev-$MAJOR"
      - run: make test
      - run: make test-slow-paths
      - run: make test-update
      - run: make test-install WAYS=deb
      - name: make installcheck
        run: |
          sudo make install PG_CONFIG="$PG_CONFIG" WERROR=1
          pg_virtualenv -v "$MAJOR" make installcheck
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: results-${{ matrix.postgres }}
          path: build/*/results

  # Each version of clang-format and clang-tidy has its own opinions. Those of Debian 12 are the project's.
  lint:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install -y make
      - run: make lint
