#!/usr/bin/env bash
# Writes the TypeScript types of proto/*.proto to the given folder, by default proto/generated.
# The options must be those that src/autoscaler/grpc/protocol.ts loads the files with.
set -euo pipefail
cd "$(dirname "$0")/.."
out=${1:-proto/generated}
rm -rf "$out"
node_modules/.bin/proto-loader-gen-types --longs=Number --enums=String --defaults \
  --grpcLib=@grpc/grpc-js --targetFileExtension=.d.ts --importFileExtension=.js \
  --outDir="$out" proto/*.proto
