name: Release

# A tag publishes. A pull request that changes how zot ships, or a run by hand, only builds and tries the archives.
on:
  push:
    tags: ["v*"]
  pull_request:
    paths: [.github/workflows/release.yml, install.*, pyproject.toml, scripts/**, tests/shipping/**]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  tests:
    if: github.ref_type == 'tag'
    uses: ./.github/workflows/test.yml

  archive:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        id: python
        with:
          python-version-file: .python-version
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: python scripts/make_archive.py dist
      - name: Install the archive and try it
        run: python scripts/dev.py test -n 0 tests/shipping
        env:
          ZOT_TEST_ARCHIVE: dist
      - name: Install with pipx too
        run: pipx install --python "$PYTHON" . && zot --version
        env:
          PYTHON: ${{ steps.python.outputs.python-path }}
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: dist/zot_*
          compression-level: 0
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: [tests, archive]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Check that the tag names this version
        run: test -f "dist/zot_${GITHUB_REF_NAME#v}_linux_amd64.tar.gz"
      - name: Add the wheel, the sdist, the installers and one checksums.txt
        run: |
          pipx run build --outdir dist
          cp install.sh install.ps1 dist
          (cd dist && sha256sum -- *) > checksums.txt
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/* checksums.txt
        env:
          GH_TOKEN: ${{ github.token }}
