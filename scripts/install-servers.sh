#!/usr/bin/env bash
# Installs the programs that the real suites and the benchmarks start. For Debian 12 or later.
# Those start their own copies on loopback, so no system service is left running or enabled.
set -euo pipefail

# Debian package: its service, if it has one.
declare -A services=(
  [postgresql]=postgresql
  [pgbouncer]=pgbouncer
  [nginx]=nginx
  [awscli]=
  [faketime]=
  [iproute2]=
  [chromium]=
  [firefox-esr]=
  [redis-server]=redis-server
  [etcd-server]=etcd
  [prometheus]=prometheus
  [prometheus-alertmanager]=prometheus-alertmanager
  [prometheus-blackbox-exporter]=prometheus-blackbox-exporter
)
kubernetes=1.34
conda_packages=("kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" kubernetes-helm docker-compose)
# test/support/programs.ts looks in the same folder.
tools="${XDG_CACHE_HOME:-$HOME/.cache}/rollcall/tools"
# .ci/run looks here. It is apart from the tools, so that it shadows no other node.
node24="${tools%/*}/node24"
# moto brings its own Python, so it is apart too.
moto="${tools%/*}/moto"

fail() {
  echo "$*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_from_debian() {
  command -v apt-get >/dev/null ||
    fail "This script needs apt-get. Elsewhere, put these on PATH: ${!services[*]} ${conda_packages[*]} moto"

  local package missing=()
  for package in "${!services[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  # Debian starts a service as it installs it, unless this policy file refuses.
  if [[ ! -e /usr/sbin/policy-rc.d ]]; then
    trap 'as_root rm -f /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin /usr/sbin/policy-rc.d
  fi
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"

  if [[ -d /run/systemd/system ]]; then
    for package in "${missing[@]}"; do
      [[ -z ${services[$package]} ]] || as_root systemctl disable --now "${services[$package]}"
    done
  fi
}

install_from_conda_forge() {
  local prefix=$1 stamp="$1/installed"
  shift
  [[ -f $stamp && $(<"$stamp") == "$*" ]] && return 0

  command -v micromamba >/dev/null ||
    fail "Install micromamba, which fetches $* from conda-forge, and run this again."
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$stamp"
}

install_from_debian
install_from_conda_forge "$tools" "${conda_packages[@]}"
install_from_conda_forge "$node24" nodejs=24
install_from_conda_forge "$moto" moto flask flask-cors
ln -sf "$moto/bin/moto_server" "$tools/bin/moto_server"
echo "The servers are installed; Kubernetes, Helm and Compose are in $tools/bin, and Node 24 in $node24/bin."
