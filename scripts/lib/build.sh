# shellcheck shell=bash
# Builds the extension out of tree, in a directory for each major version of the server.
# shellcheck source=scripts/lib/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/packages.sh"

# Sets PG_CONFIG, $major_version and $build, and installs what a build needs.
choose_server() {
  local packages=(g++ make libboost-dev libfmt-dev)
  if [[ -z ${PG_CONFIG:-} ]]; then
    packages+=(postgresql-15 postgresql-server-dev-15)
    PG_CONFIG=/usr/lib/postgresql/15/bin/pg_config
  fi
  need_packages "${packages[@]}"
  command -v "$PG_CONFIG" >/dev/null ||
    die "there is no $PG_CONFIG. Set PG_CONFIG to the pg_config of PostgreSQL 15 or later."
  PG_CONFIG=$(realpath -s "$(command -v "$PG_CONFIG")")

  major_version=$("$PG_CONFIG" --version | sed -E 's/^[^0-9]*([0-9]+).*/\1/')
  build=$build_root/pg$major_version${QUICK:+-quick}
  # Objects compiled for another installation of the same version cannot be trusted.
  if [[ -f $build/pg_config.txt && $(<"$build/pg_config.txt") != "$("$PG_CONFIG")" ]]; then
    rm -rf "$build"
  fi
  mkdir -p "$build"
  "$PG_CONFIG" >"$build/pg_config.txt"
}

# Runs the Makefile in the build directory.
run_make() {
  make --silent --no-print-directory -C "$build" -f "$root/Makefile" \
    PG_CONFIG="$PG_CONFIG" WERROR=1 "$@"
}

# configure_cmake DIRECTORY OPTION...
configure_cmake() {
  local directory=$1
  shift
  need_packages cmake libgtest-dev
  quietly cmake -S "$root" -B "$directory" -DPG_CONFIG="$PG_CONFIG" "$@"
}
