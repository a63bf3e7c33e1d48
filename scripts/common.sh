# Shared by the scripts in this folder, which run from the top of the checkout.
# shellcheck shell=bash

set -euo pipefail

PG_CONFIG=${PG_CONFIG:-pg_config}

die() {
    echo "${0##*/}: $*" >&2
    exit 2
}

# Runs a command when the script ends, also when a signal ends it. A second signal can't cut the command short.
at_exit() {
    # shellcheck disable=SC2064
    trap "trap '' HUP INT TERM PIPE; $1" EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 141' PIPE
    trap 'exit 143' TERM
}

extension_version() {
    sed -n "s/^default_version = '\(.*\)'/\1/p" pg_cdc.control
}

# Prints the folder that keeps other builds of PostgreSQL. Root's home is closed to the user that the server runs as.
prefixes_folder() {
    local cache=${XDG_CACHE_HOME:-$HOME/.cache}
    if ((EUID == 0)); then cache=/var/cache; fi
    echo "${PG_PREFIXES:-$cache/pg_cdc}"
}

# Prints the files of the named lists in mk/files.mk, one a line.
list_files() {
    local list patterns file
    for list; do
        patterns=$(sed -n "s/^$list = //p" mk/files.mk)
        for file in $patterns; do
            if [[ -e $file ]]; then echo "$file"; fi
        done
    done
}

# Prints the names of the tests in a list of mk/files.mk.
list_tests() {
    list_files "$1" | sed 's|.*/||; s|\.[a-z]*$||'
}

# Reports an outcome (passed, failed or skipped) and its subject, for scripts/tally to count.
record() {
    printf '%-8s%s\n' "$1" "$2" | tee -a "${TALLY:-/dev/null}"
}

# Succeeds for only one of the runs that share the folder $CLAIMS.
claim() {
    [[ -z ${CLAIMS:-} ]] || mkdir "$CLAIMS/$1" 2>/dev/null
}

# Makes a new folder for what a failed run leaves to look at, and prints its name.
new_results_folder() {
    mkdir -p "$BUILD/results"
    mktemp -d "$BUILD/results/$1.XXXXXX"
}

# PostgreSQL refuses to run as root, so root gives the sandbox to an unprivileged user.
SERVER_USER=${SERVER_USER:-nobody}

give_to_server_user() {
    if ((EUID == 0)); then chown -hR "$SERVER_USER:" "$@"; fi
}

# Runs a command in the sandbox, as the user that the server runs as.
as_server_user() (
    set -- env HOME="$SANDBOX" "$@"
    cd "$SANDBOX"
    if ((EUID == 0)); then
        exec setpriv --reuid="$SERVER_USER" --regid="$(id -g "$SERVER_USER")" --clear-groups "$@"
    fi
    exec "$@"
)
