# A tag such as omd-fetch-v0.1.1 releases that package alone; oh-my-dsh-v0.1.0 releases them all.
name: Release
on:
  push:
    tags: ["omd-*-v*", "oh-my-dsh-v*"]
permissions:
  contents: read
jobs:
  release:
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.13
            3.12
            3.11
      - run: bash .ci/run
      - run: bash .ci/run -t matrix
      - name: Build what the tag names
        run: |
          name=${GITHUB_REF_NAME%-v*}
          if [ "$name" = oh-my-dsh ]; then ./check -s wheels; else ./check -s wheels -- dist "$name"; fi
          test -f "dist/${name//-/_}-${GITHUB_REF_NAME##*-v}-py3-none-any.whl"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*.whl
        env:
          GH_TOKEN: ${{ github.token }}
