# shellcheck shell=bash
# Runs throwaway servers from a stage: a temporary directory that is removed on exit.
#
#   install/    a copy of the server's installation, with the extension installed into it
#   bin         a link to that copy's programs
#   template/   a data directory fresh from initdb, owned by the user who runs the servers
#   clusters/   a directory for each cluster, holding data/, server.log and the socket
#
# PostgreSQL finds its files relative to its own program, so the copy needs no configuring, and
# the servers never read the checkout. test/cluster/cluster.py uses the same stage.
# shellcheck source=scripts/lib/build.sh
source "$(dirname "${BASH_SOURCE[0]}")/build.sh"

# PostgreSQL refuses to run as root.
as_server_user() {
  if ((EUID == 0)); then
    setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups env --chdir / "$@"
  else
    "$@"
  fi
}

# Builds the extension and makes the stage, which is $stage and, for children, LATE_ARRIVAL_STAGE.
stage_server() {
  build_extension

  # No PGHOSTADDR or PGSERVICE of the caller's may lead a client to some other server.
  local variable
  for variable in "${!PG@}"; do
    [[ $variable == PG_* ]] || unset "$variable"
  done

  stage=$(mktemp -d -t late_arrival.XXXXXX)
  trap remove_stage EXIT
  export LATE_ARRIVAL_STAGE=$stage
  # Connections are trusted, so the sockets are in a directory that other users cannot enter.
  chmod 755 "$stage"
  make_private_directory "$stage/clusters"
  copy_installation install_from_build
}

build_extension() {
  say "building for $("$PG_CONFIG" --version)"
  (flock 9 && run_make -j "$(nproc)") 9<"$build"
}

install_from_build() {
  quietly run_make install DESTDIR="$1"
}

# stage_another NAME INSTALLER: makes a second stage inside the first, with which it shares
# clusters/, and points $stage at it. Call it in a subshell.
stage_another() {
  stage=$stage/$1
  mkdir -m 755 "$stage"
  ln -s ../clusters "$stage/clusters"
  copy_installation "$2"
}

# copy_installation INSTALLER: INSTALLER puts the extension under the root that it is given.
copy_installation() {
  local directories
  mapfile -t directories < <("$PG_CONFIG" --bindir --pkglibdir --sharedir)
  mkdir "$stage/install"
  # conda keeps its compiler in the same directories.
  tar -c -C / --exclude bitcode --exclude gcc --exclude '*-conda-linux-*' --exclude '*.a' \
    --exclude late_arrival.so --exclude late_arrival.control --exclude 'late_arrival--*' \
    "${directories[@]#/}" | tar -x -C "$stage/install"
  "$1" "$stage/install"
  ln -s "install${directories[0]}" "$stage/bin"
  [[ ! -d ${directories[0]}/../conda-meta ]] || relocate_conda "${directories[0]%/bin}"
  chmod -R a+rX "$stage/install"
  make_template
}

# relocate_conda PREFIX: conda's programs do not look relative to themselves. They hold the paths
# that conda wrote into them, padded with zero bytes, so the copies are given paths in the stage.
relocate_conda() {
  OLD=$1 ROOT=$stage/install perl -0777 -pi -e '
    my $room = length $ENV{ROOT};
    s{(?<=\0)(\Q$ENV{OLD}\E/(?:lib|share)[^\0]*)\0{$room}(?=\0)}{$ENV{ROOT}$1}g
      or die "cannot point $ARGV at the stage\n"' "$stage"/bin/{initdb,postgres}
}

make_private_directory() {
  mkdir -m 700 "$1"
  ((EUID != 0)) || chown nobody: "$1"
}

make_template() {
  as_server_user test -x "$stage/bin/postgres" ||
    die "the server cannot run from $stage. Set TMPDIR to a directory that all users can enter."
  make_private_directory "$stage/template"
  # pg_upgrade needs both of its clusters to agree on checksums, which 18 turns on by default.
  local options=()
  ((major_version < 18)) || options+=(--no-data-checksums)
  quietly as_server_user "$stage/bin/initdb" --pgdata "$stage/template" --username postgres \
    --auth trust --encoding UTF8 --no-locale --no-sync "${options[@]}"
  cat >>"$stage/template/postgresql.conf" <<'SETTINGS'
listen_addresses = ''
port = 5432
fsync = off
timezone = 'UTC'
log_timezone = 'UTC'
log_line_prefix = '%m [%p] %b %q%u@%d '
SETTINGS
}

# start_cluster NAME [PG_CTL_OPTION...]: starts a new cluster and points clients at it.
start_cluster() {
  local cluster=$stage/clusters/$1
  shift
  as_server_user mkdir "$cluster"
  as_server_user cp -a "$stage/template" "$cluster/data"
  quietly as_server_user "$stage/bin/pg_ctl" start --pgdata "$cluster/data" \
    --log "$cluster/server.log" --options "-k '$cluster'" "$@" || {
    cat "$cluster/server.log" >&2
    die "the server did not start"
  }
  export PGHOST=$cluster PGPORT=5432 PGUSER=postgres
}

# stop_cluster DIRECTORY MODE
stop_cluster() {
  as_server_user "$stage/bin/pg_ctl" stop --silent --pgdata "$1/data" --mode "$2"
}

# Ends the processes below the given one, which are still there if a signal is ending the script.
end_descendants() {
  local child children=()
  read -ra children 2>/dev/null <"/proc/$1/task/$1/children" || true
  for child in "${children[@]}"; do
    end_descendants "$child"
    kill "$child" 2>/dev/null || true
  done
}

remove_stage() {
  trap '' INT TERM HUP
  end_descendants $$
  local pid_file
  for pid_file in "$stage"/clusters/*/data/postmaster.pid; do
    stop_cluster "${pid_file%/data/*}" immediate || true
  done
  rm -rf "$stage"
}
