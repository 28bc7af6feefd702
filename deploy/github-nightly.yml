# Copy this to .github/workflows/ in your store's repository, and set SYSTEM and the
# build step. Three machines each hunt for two hours, and a last job merges what they
# found. A shard that finds a bug (1), breaks (2) or proves nothing (3) fails, and the
# others go on.
name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
env:
  SYSTEM: system.yaml
  RIFT: github.com/rift-harness/rift/cmd/rift@main # Name a tag or a commit to pin it.
jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: stable, cache: false}
      - run: go install "$RIFT"
      - name: Build your store, unless a Compose file or an image has it
        run: "true"
      - name: Allow the sandbox
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Hunt
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: rift hunt "$SYSTEM" --budget 2h --shard "$SHARD" --seed "$GITHUB_RUN_ID" --out shards
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shards
          overwrite: true
          retention-days: 3
  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/setup-go@v5
        with: {go-version: stable, cache: false}
      - run: go install "$RIFT"
      - uses: actions/download-artifact@v4
        with: {pattern: shard-*, path: shards}
      - run: rift campaign merge shards --out tonight
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: hunt, path: tonight, overwrite: true}
