#!/bin/sh
# Every link is resolved once, so a running omd keeps its version through an update.
launcher=$(command -p readlink -f "$0") || launcher=$(readlink -f "$0") || exit
exec "${launcher%/bin/omd}/python/bin/python3" -I -m omd_portable._start "$0" "$@"
