name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  publish:
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3

      # An image's name must be in lower case.
      - run: |
          echo "VERSION=${GITHUB_REF_NAME#v}" >> "$GITHUB_ENV"
          echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_ENV"

      - name: Pack the chart and the npm package
        run: |
          scripts/pack-chart.sh "$VERSION" "$REGISTRY/hetzner-autoscaler" "$RUNNER_TEMP/chart"
          npm ci --no-audit --no-fund
          npm pack

      - name: Log in
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"

      - name: Publish the image
        run: >-
          docker buildx build --push --platform linux/amd64,linux/arm64
          --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          --tag "$REGISTRY/hetzner-autoscaler:$VERSION" .

      - name: Publish the chart
        run: helm push "$RUNNER_TEMP/chart/hetzner-autoscaler-$VERSION.tgz" "oci://$REGISTRY/charts"

      - name: Publish the npm package
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes "hetzner-autoscaler-$VERSION.tgz"
