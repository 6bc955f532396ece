# shellcheck shell=bash
# The Debian 12 packages that each job needs, and a way to install those that are missing.
# shellcheck disable=SC2034  # The lists are for the scripts that source this file.

build_packages=(
  g++ cmake ninja-build pkg-config tzdata
  libboost1.81-dev libboost-url1.81-dev libeigen3-dev nlohmann-json3-dev prometheus-cpp-dev doctest-dev
  libsimdjson-dev libfmt-dev libspdlog-dev libcli11-dev libexpected-dev libxxhash-dev libsqlite3-dev libcctz-dev
  libfast-float-dev zlib1g-dev libcurl4-openssl-dev libcivetweb-dev libjs-chart.js
  libssl-dev libsasl2-dev libzstd-dev liblz4-dev libjemalloc-dev libical-dev
)
broker_packages=(openjdk-17-jre-headless maven)
test_packages=(git curl kcat openssl python3-venv prometheus chromium chromium-driver dpkg-dev file)
lint_packages=(clang-format-19 clang-tidy-19 shellcheck python3-venv)

need_packages() {
  if ! grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release 2>/dev/null; then
    echo "This is not Debian 12, so nothing is installed. If the next step fails, install the equivalents of:" >&2
    echo "  $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Makes the virtual environment $1 hold the requirements in the file $2.
need_python() {
  cmp -s "$2" "$1/requirements.txt" && return
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --requirement "$2" >&2
  cp "$2" "$1/requirements.txt"
}
