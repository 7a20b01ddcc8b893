# shellcheck shell=bash
# What each block of the manual runs under. These functions stand in for a reader's installed programs.
set -eu

# The next block begins in this one's folder, and with its variables.
save_state() {
    { export -p && printf 'cd %q\n' "$PWD"; } >"$NEXT_STATE.new"
    mv "$NEXT_STATE.new" "$NEXT_STATE"
}
trap save_state DEBUG EXIT
# With a trap, a shell that is stopped first waits for its command to end.
trap exit TERM

supra-indexer() { "$TEST_CLI" "$@"; }
tsc() { "$CHECKOUT/tests/dashboard/node_modules/.bin/tsc" "$@"; }
curl() { command curl --silent --show-error --fail-with-body --noproxy '*' "$@"; }

cargo() {
    if [ "$1 ${2:-} ${3:-}" = "run -p dex" ]; then
        # The example is built already, with every feature.
        while [ "$1" != -- ]; do shift; done
        "$DEX" "${@:2}"
        return
    fi
    # With these two, a project needs no download and no dependency built anew.
    [ -e Cargo.lock ] || cp "$CHECKOUT/Cargo.lock" .
    grep -q supra-indexer-union Cargo.toml ||
        printf '\n[dependencies.supra-indexer-union]\npath = "%s"\n' "$CHECKOUT/tests/union" >>Cargo.toml
    command cargo --offline "$@"
}
