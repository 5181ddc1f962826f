# shellcheck shell=bash
# Installs what the scripts need: Debian packages, and Python tools in a virtual environment.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Installs those of the named Debian packages that are missing.
need_packages() {
  # Elsewhere than on Debian, the tools are taken from PATH.
  command -v dpkg-query >/dev/null || return 0

  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  say "installing Debian packages: ${missing[*]}"
  if ((EUID != 0)); then
    as_root=(sudo)
    sudo true 2>/dev/null ||
      die "cannot become root with sudo. As root, run: apt-get install ${missing[*]}"
  fi
  quietly "${as_root[@]}" "$root/scripts/lib/apt-install" "${missing[@]}" ||
    die "could not install: ${missing[*]}"
}

# update_venv DIRECTORY REQUIREMENTS [PIP_OPTION...]: installs the requirements into a virtual
# environment, unless it has them already.
update_venv() {
  local directory=$1 requirements=$2
  shift 2
  need_packages python3 python3-venv
  mkdir -p "$directory"
  (
    flock 9
    if ! cmp -s "$requirements" "$directory/requirements.txt"; then
      say "installing Python tools into $directory"
      python3 -m venv "$directory"
      quietly "$directory/bin/pip" install "$@" --requirement "$requirements"
      cp "$requirements" "$directory/requirements.txt"
    fi
  ) 9>"$directory/install.lock"
}

# need_own_venv NAME REQUIREMENTS: makes an environment for tools that few runs need, as $venv.
need_own_venv() {
  venv=$(realpath -m "${VENV_DIR:-$root/build/venv}/$1")
  update_venv "$venv" "$2" --no-compile
}

# Brings the virtual environment up to date with the pinned tools, and puts it first in PATH.
need_python_tools() {
  local venv
  venv=$(realpath -m "${VENV_DIR:-$root/build/venv}")
  update_venv "$venv" "$root/scripts/requirements.txt"
  export PATH=$venv/bin:$PATH PYTHONPYCACHEPREFIX=$build_root/pycache
}
