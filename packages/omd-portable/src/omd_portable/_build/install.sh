#!/bin/sh
# Installs oh-my-dsh for one user, with no root, Python or Node. It carries the digest of its
# archive, so get this script from a place that you trust.
set -eu

fail() { printf 'install.sh: %s\n' "$1" >&2; exit "${2:-1}"; }

main() {
  usage='usage: sh install.sh [--prefix FOLDER] [--bin-dir FOLDER] [URL or FOLDER of the release]'
  root=${XDG_DATA_HOME:-$HOME/.local/share}/oh-my-dsh
  bin=$HOME/.local/bin
  location=@LOCATION@
  while [ $# -gt 0 ]; do
    case $1 in
      --prefix) [ -n "${2:-}" ] || fail "$usage" 2; root=$2; shift ;;
      --bin-dir) [ -n "${2:-}" ] || fail "$usage" 2; bin=$2; shift ;;
      -h | --help) echo "$usage"; exit ;;
      -*) fail "$usage" 2 ;;
      *) location=$1 ;;
    esac
    shift
  done
  [ -n "$location" ] || fail "Say where the release is. $usage" 2
  case $root in /*) ;; *) root=$PWD/$root ;; esac
  case $location in /* | *://*) ;; *) location=$PWD/$location ;; esac
  root=${root%/}

  platform=$(uname -sm)
  case $platform in
    'Linux x86_64') platform=linux-x64 ;;
    'Linux aarch64') platform=linux-arm64 ;;
    'Darwin arm64') platform=darwin-arm64; echo 'The macOS archive is untested.' >&2 ;;
  esac
  case $platform in
@ARCHIVES@
    *) fail "This release has no archive for $platform." ;;
  esac

  if [ ! -e "$root/.omd-portable" ] && [ -n "$(ls -A "$root" 2>/dev/null)" ]; then
    fail "$root holds something else. Move it, or choose another folder with --prefix."
  fi
  if [ -e "$bin/omd" ] && [ ! "$bin/omd" -ef "$root/current/bin/omd" ]; then
    fail "$bin/omd is another program. Remove it, or choose another folder with --bin-dir."
  fi
  mkdir -p "$root" "$bin"
  [ -w "$bin" ] || fail "Cannot write to $bin. Choose another folder with --bin-dir."
  : >>"$root/.omd-portable"
  mkdir -p "$root/staging"
  work=$(mktemp -d "$root/staging/XXXXXX")
  trap 'rm -rf "$work"' EXIT
  trap 'exit 130' HUP INT TERM

  echo "Fetching $archive"
  download "${location%/}/$archive" "$work/archive" || fail "Could not fetch $archive."
  if command -v sha256sum >/dev/null; then found=$(sha256sum <"$work/archive"); else
    found=$(shasum -a 256 <"$work/archive")
  fi
  [ "${found%% *}" = "$sha256" ] ||
    fail "$archive does not match its digest: it is cut short, altered, or from another release."
  tar -xzf - --no-same-owner -C "$work" <"$work/archive" || fail "Could not unpack $archive."
  rm "$work/archive"
  echo 'Checking that it runs'
  "$work/oh-my-dsh/python/bin/python3" -I -m omd_portable._install \
    "$work/oh-my-dsh" "$root" "$location" </dev/null
  [ -e "$bin/omd" ] || ln -sf "$root/current/bin/omd" "$bin/omd"
  case :$PATH: in
    *:"$bin":*) echo 'Next run omd setup, or take the tour with omd demo.' ;;
    *) printf 'Add %s to PATH, then run omd setup, or take the tour with omd demo.\n' "$bin" ;;
  esac
}

download() {
  case $1 in
    /*) cp "$1" "$2" ;;
    *) if command -v curl >/dev/null; then curl -fsSL -o "$2" "$1"; else wget -nv -O "$2" "$1"; fi ;;
  esac
}

# Last, so that a script cut short in a pipe does nothing.
main "$@"
