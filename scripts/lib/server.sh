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
  say "building for $("$PG_CONFIG" --version)"
  (flock 9 && run_make -j "$(nproc)") 9<"$build"

  # No PGHOSTADDR or PGSERVICE of the caller's may lead a client to some other server.
  local variable
  for variable in "${!PG@}"; do
    [[ $variable == PG_* ]] || unset "$variable"
  done

  stage=$(mktemp -d -t late_arrival.XXXXXX)
  trap remove_stage EXIT
  export LATE_ARRIVAL_STAGE=$stage
  copy_installation
  make_template
}

copy_installation() {
  local directories
  mapfile -t directories < <("$PG_CONFIG" --bindir --pkglibdir --sharedir)
  mkdir "$stage/install"
  tar -c -C / --exclude bitcode --exclude 'late_arrival.*' --exclude 'late_arrival--*' \
    "${directories[@]#/}" | tar -x -C "$stage/install"
  quietly run_make install DESTDIR="$stage/install"
  ln -s "install${directories[0]}" "$stage/bin"
  chmod -R a+rX "$stage"
}

make_template() {
  as_server_user test -x "$stage/bin/postgres" ||
    die "the server cannot run from $stage. Set TMPDIR to a directory that all users can enter."
  # Connections are trusted, so the sockets are in a directory that other users cannot enter.
  mkdir -m 700 "$stage/template" "$stage/clusters"
  ((EUID != 0)) || chown nobody: "$stage/template" "$stage/clusters"
  quietly as_server_user "$stage/bin/initdb" --pgdata "$stage/template" --username postgres \
    --auth trust --encoding UTF8 --no-locale --no-sync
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
