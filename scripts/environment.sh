# Shared by ./omd and ./check. Source it with $checkout set.

# make_environment FOLDER: a virtual environment with uv in it.
make_environment() {
  [ -x "$1/bin/uv" ] && "$1/bin/python" -I -c '' 2>/dev/null && return
  for python in python3 python3.11 python3.12 python3.13 ''; do
    [ -n "$python" ] || { echo "omd: Python 3.11 or newer is needed on PATH." >&2; exit 1; }
    "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
  done
  "$python" -I -m venv --clear "$1"
  "$1/bin/python" -I -m pip install -qq --disable-pip-version-check -c "$checkout/requirements/pins.txt" uv
}

# install_into FOLDER ARGUMENTS...: install at the pinned versions, from pip's index if it has its own.
install_into() (
  environment=$1
  shift
  index=${PIP_INDEX_URL:-$("$environment/bin/python" -I -m pip config get global.index-url 2>/dev/null || true)}
  [ -z "$index" ] || export UV_DEFAULT_INDEX="${UV_DEFAULT_INDEX:-$index}"
  cd "$checkout"
  "$environment/bin/uv" pip install --quiet --compile-bytecode --python "$environment/bin/python" \
    --constraint requirements/pins.txt "$@"
)
