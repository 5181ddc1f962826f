# shellcheck shell=bash
# Sourced first by every script: paths, messages and the running of named steps.

set -euo pipefail
shopt -s nullglob

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
# shellcheck disable=SC2034 # The scripts that source this file use it.
build_root=$(realpath -m "${BUILD_DIR:-$root/build}")

say() { printf '== %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the comment at the top of the running script, and exits with the given status.
usage() {
  sed -n '2,/^$/s/^# \?//p' "$0"
  exit "$1"
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    printf '%s\n' "$output" >&2
    return 1
  }
}

# run_steps PREFIX NAME...: runs the function PREFIX_NAME for each name, even after one has
# failed, then exits with a failure if any did.
run_steps() {
  local prefix=$1 name status failed=()
  shift
  for name; do
    say "$name"
    # Testing the subshell with "if" or "||" would turn off errexit inside it.
    set +e
    (
      set -e
      "${prefix}_$name"
    )
    status=$?
    set -e
    ((status == 0)) || failed+=("$name")
  done
  ((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
  say "passed: $*"
}

# Without this, bash carries on when a child handles the interrupt and exits normally.
trap 'exit 130' INT
