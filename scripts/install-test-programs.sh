#!/usr/bin/env bash
# Installs into .tools the programs that the tests run and this machine lacks.
# Exits 1, naming them, if some are still missing.
set -euo pipefail

tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
PATH="${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH:$tools/bin"

# Each program, and the conda-forge package that has it.
conda_forge=(
  etcd:etcd=3.4.16
  kube-apiserver:kubernetes-server=1.34.3
  kube-controller-manager:kubernetes-server=1.34.3
  kube-scheduler:kubernetes-server=1.34.3
  kubectl:kubernetes-client=1.34.3
  talosctl:talosctl=1.12.6
  helm:kubernetes-helm=4.2.0
  actionlint:actionlint=1.7.12
)

has() { command -v "$1" >/dev/null; }

install_from_conda_forge() {
  local entry packages=()
  for entry in "${conda_forge[@]}"; do has "${entry%%:*}" || packages+=("${entry#*:}"); done
  ((${#packages[@]} > 0)) || return 0
  echo "Installing the test programs into $tools"
  mkdir -p "$tools/conda-meta"
  micromamba install --yes --quiet --prefix "$tools" --channel conda-forge "${packages[@]}"
}

# conda-forge's Prometheus has no promtool. Debian's is only unpacked: installing would start a server.
unpack_promtool() (
  scratch="$(mktemp -d)"
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || exit
  apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus 2>/dev/null || exit
  dpkg-deb --extract ./*.deb . && install -D usr/bin/promtool "$tools/bin/promtool"
)

if has micromamba; then
  install_from_conda_forge >&2 || true
  if ! has promtool && has apt-get; then unpack_promtool || true; fi
fi

missing=()
for program in "${conda_forge[@]%%:*}" promtool; do has "$program" || missing+=("$program"); done
if ((${#missing[@]} > 0)); then
  echo "Missing test programs: ${missing[*]}." >&2
  echo "Put them on the PATH, or install micromamba and run: npm run install-test-programs" >&2
  exit 1
fi
