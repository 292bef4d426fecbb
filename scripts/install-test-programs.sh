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
  kubelet:kubernetes-node=1.34.3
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

# Takes a program from the first of some Debian packages. Installing one would start a server.
unpack() (
  program="$1"
  scratch="$(mktemp -d)"
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || exit
  for package in "${@:2}"; do apt-get download -qq "$package" 2>/dev/null && break; done
  dpkg-deb --extract ./*.deb . && install -D "usr/bin/$program" "$tools/bin/$program"
)

if has micromamba; then
  install_from_conda_forge >&2 || true
  # conda-forge's Prometheus has no promtool.
  if ! has promtool && has apt-get; then unpack promtool promtool prometheus || true; fi
  # Only root can run the kubelet's test, which says so itself when it has to skip.
  if ((EUID == 0)) && ! has containerd && has apt-get; then unpack containerd containerd || true; fi
fi

missing=()
for program in "${conda_forge[@]%%:*}" promtool; do has "$program" || missing+=("$program"); done
if ((${#missing[@]} > 0)); then
  echo "Missing test programs: ${missing[*]}." >&2
  echo "Put them on the PATH, or install micromamba and run: npm run install-test-programs" >&2
  exit 1
fi
