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

# need_own_venv NAME REQUIREMENTS: makes an environment for tools that few runs need, as $venv.
need_own_venv() {
  venv=$(realpath -m "${VENV_DIR:-$root/build/venv}/$1")
  need_packages python3 python3-venv
  mkdir -p "$venv"
  (
    flock 9
    if ! cmp -s "$2" "$venv/requirements.txt"; then
      say "installing $1 into $venv"
      python3 -m venv "$venv"
      quietly "$venv/bin/pip" install --no-compile --requirement "$2"
      cp "$2" "$venv/requirements.txt"
    fi
  ) 9>"$venv/install.lock"
}

# Brings the virtual environment up to date with the pinned tools, and puts it first in PATH.
need_python_tools() {
  local venv requirements=$root/scripts/requirements.txt
  venv=$(realpath -m "${VENV_DIR:-$root/build/venv}")
  need_packages python3 python3-venv
  mkdir -p "$venv"
  (
    flock 9
    if ! cmp -s "$requirements" "$venv/requirements.txt"; then
      say "installing Python tools into $venv"
      python3 -m venv "$venv"
      quietly "$venv/bin/pip" install --requirement "$requirements"
      cp "$requirements" "$venv/requirements.txt"
    fi
  ) 9>"$venv/install.lock"
  export PATH=$venv/bin:$PATH PYTHONPYCACHEPREFIX=$build_root/pycache
}
