# A tag such as synapse-hip-v0.2.0 releases that one package.
name: Release

on:
  push:
    tags: ["synapse-*-v[0-9]*"]

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/ci.yml

  release:
    needs: checks
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
    env:
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
      - name: Build the tagged package
        run: |
          package="${TAG%-v*}"
          version="$(uv version --short --package "$package")"
          # Tags leave out the epoch that every version carries.
          if [ "$version" != '1!'"${TAG##*-v}" ]; then
            echo "::error::$package is at version $version, which does not match the tag $TAG."
            exit 1
          fi
          uv build --package "$package" --out-dir dist
      - name: Attach it to a GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # Zipped, because GitHub renames assets with special characters and a wheel needs its "!".
          (cd dist && zip "../$TAG.zip" ./*.whl ./*.tar.gz)
          gh release create "$TAG" "$TAG.zip" --verify-tag --title "$TAG" --notes "See the package's CHANGELOG.md."
