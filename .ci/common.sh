# What the checks share. Source it from the top folder.

# The workspaces and their copies share a folder, so that what they have in common is built once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
# Nothing here is debugged, and builds are quicker without.
export CARGO_PROFILE_DEV_DEBUG=false
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# copy NAME [COMMIT]: puts the commit, or else the working tree, in $scratch/NAME, for a check that alters it.
copy() {
    mkdir "$scratch/$1"
    if [ $# = 2 ]; then
        git archive "$2"
    else
        tar --create --exclude=target --exclude=.git --exclude=corpus .
    fi | tar --extract --touch --directory "$scratch/$1"
    # With one version, cargo would take the builds of one copy for another's.
    sed -i -E "s/^(version = \"[^\"]+)\"/\1+$1\"/" "$scratch/$1/Cargo.toml"
}

# must_fail WORDS COMMAND...: a check shows nothing unless it fails on a fault that is planted for it.
must_fail() {
    local words=$1 output
    shift
    if output=$("$@" 2>&1) || [[ $output != *"$words"* ]]; then
        printf '%s\nthe control did not fail with "%s", so the check shows nothing\n' "$output" "$words"
        return 1
    fi
}
