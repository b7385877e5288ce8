#!/bin/sh
# Install the peers from conda-forge into .tools/, and compile their models. Needs micromamba.
set -eu
root=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd)
export MAMBA_ROOT_PREFIX="$root/.tools/mamba"

if ! command -v micromamba >/dev/null; then
    echo "micromamba is not on the PATH. Install it, and run this again." >&2
    exit 2
fi

install() {
    prefix=$root/.tools/$1
    shift
    [ -d "$prefix/conda-meta" ] ||
        micromamba create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@" ||
        echo "conda-forge did not supply $*, so the benchmark will go without." >&2
}

# Apart, so that rstan's pins do not hold CmdStan back.
install cmdstan cmdstan
install r r-rstan r-bridgesampling r-bh r-jsonlite

cd "$root"
./run python -m benchmarks.peers.stan_runs
