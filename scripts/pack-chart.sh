#!/usr/bin/env bash
# Usage: pack-chart.sh VERSION IMAGE FOLDER
# Packs the chart into FOLDER, with IMAGE as its default.
set -euo pipefail
root=$(dirname "$0")/..
version=$1 image=$2 folder=$3

if ! grep -qxF "appVersion: $version" "$root/deploy/chart/Chart.yaml"; then
  echo "The version is not $version: set it in package.json and deploy/chart/Chart.yaml first" >&2
  exit 1
fi

copy=$(mktemp -d)
trap 'rm -r "$copy"' EXIT
cp -R "$root/deploy/chart/." "$copy"
sed "s|^  repository: \"\"$|  repository: $image|" "$root/deploy/chart/values.yaml" >"$copy/values.yaml"
helm package "$copy" --version "$version" --destination "$folder"
