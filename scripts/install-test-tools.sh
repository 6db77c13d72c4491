#!/usr/bin/env bash
# Installs the programs that the tests drive, where they are missing: three browsers, nginx, a JRE and SeaweedFS.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PATH:$PWD/.cache/tools/bin:/usr/sbin"

has() { command -v "$1" >/dev/null; }
fail() { echo "$1" >&2; exit 1; }

packages=()
has "${DASHLAKE_CHROMIUM:-chromium}" || has chromium-browser || has google-chrome || has chromium-headless-shell ||
  packages+=(chromium-headless-shell)
has firefox-esr || has firefox || packages+=(firefox-esr)
has WebKitWebDriver || packages+=(webkit2gtk-driver)
has xvfb-run && has xauth || packages+=(xvfb xauth)
has ip || packages+=(iproute2)
has nginx || packages+=(nginx-light)
has java || packages+=(default-jre-headless)

if [ ${#packages[@]} -gt 0 ]; then
  has apt-get && [ "$(id -u)" = 0 ] || fail "The tests need these, by their Debian names: ${packages[*]}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" fonts-liberation
fi

if ! has weed || ! has geckodriver; then
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "The tests need SeaweedFS and geckodriver: put them on PATH, or install micromamba and they will be fetched"
  "$conda" create --yes --quiet --prefix "$PWD/.cache/tools" --override-channels --channel conda-forge seaweedfs=4.18 geckodriver
fi
