name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  package:
    strategy:
      matrix:
        # The oldest images on offer, since a binary needs the C library that it was built with.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: dtolnay/rust-toolchain@1.95.0
      # Cargo's release profile makes the binary that is measured, and Bazel's does not.
      - run: WHETSTONE_BUILD=cargo tools/package
      - name: Check that the tag names the version
        run: ls "out/package/whetstone-${GITHUB_REF_NAME#v}-$(rustc --print host-tuple).tar.gz"
      - name: Keep one copy of the launcher, which is the same on every platform
        if: matrix.os != 'ubuntu-22.04'
        run: rm "out/package/whetstone-mcp-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.os }}
          path: out/package/
          if-no-files-found: error

  publish:
    needs: [test, package]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: archive-*
          path: archives
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes archives/*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}

  # Both registries are set to trust this workflow, so no token is stored.
  publish-packages:
    needs: [test, package]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: archive-*
          path: archives
          merge-multiple: true
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Publish to npm, the binaries before the launcher that needs them
        run: |
          for package in ./archives/whetstone-mcp-{linux,darwin}-*.tgz "./archives/whetstone-mcp-${GITHUB_REF_NAME#v}.tgz"; do
            npm publish --access public "$package"
          done
      - run: mkdir dist && mv archives/*.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1
