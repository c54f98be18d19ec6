# Shared by the scripts in this folder: messages, package installation and finding CUDA.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # used by the scripts that source this file
{
    private_starpu=$root/.deps/starpu
    simulating_starpu=$root/.deps/starpu-simgrid
    private_arrow=$root/.deps/arrow
    private_polars=$root/.deps/polars
    venv=$root/.deps/python
    build=$(cd "$root" && realpath -m "${WINDROW_BUILD_DIR:-build}")
}

say() { printf 'windrow: %s\n' "$*" >&2; }
die() {
    say "$*"
    exit 1
}

# need_packages NAME...: installs those Debian packages that are missing.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        return 0 # Not Debian or Ubuntu: configure names whatever is missing.
    fi
    local installed name missing=() sudo=()
    installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
    for name; do
        grep -qxF "$name installed" <<<"$installed" || missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    [[ ${WINDROW_INSTALL:-yes} != no ]] || die "packages are missing; run: sudo apt-get install ${missing[*]}"
    if ((EUID)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        sudo=(sudo)
    fi
    say "installing ${missing[*]}${sudo[*]:+ (with sudo)}"
    # One unreachable third-party source must not stop an install that does not need it.
    "${sudo[@]}" apt-get update -qq </dev/null >&2 || true
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends "${missing[@]}" </dev/null >/dev/null ||
        die "could not install ${missing[*]}"
}

# need_python_packages NAME...: installs them into $venv.
need_python_packages() {
    need_packages python3-venv
    [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# Prints the flags that python/core needs, once $venv has nanobind.
python_includes() {
    "$venv/bin/python" -c 'import nanobind, sysconfig
print("-isystem", nanobind.include_dir(), "-isystem", sysconfig.get_path("include"))'
}

# need_wheel FOLDER NAME VERSION: keeps that release in FOLDER, for /usr/bin/python3 to import.
need_wheel() {
    [[ ! -d $1/$2-$3.dist-info ]] || return 0
    say "installing $2 $3 in $1"
    rm -rf "$1" "$1.new"
    need_python_packages --target "$1.new" --only-binary :all: --no-compile "$2==$3" &&
        mv "$1.new" "$1"
}

# Prints how the private StarPU is changed and built.
starpu_recipe() { cat "$root/scripts/build-starpu" "$root/scripts/lazy_cublas.h"; }

has_gpu() { compgen -G '/dev/nvidia[0-9]*' >/dev/null; }
has_mpi() { pkg-config --exists ompi-c 2>/dev/null; }

# Prints the CUDA toolkit's folder; fails when there is none.
cuda_home() {
    local nvcc
    for nvcc in "${CUDA_HOME:-/nonexistent}/bin/nvcc" "$(command -v nvcc)" /usr/local/cuda/bin/nvcc; do
        if [[ -x $nvcc ]]; then
            dirname "$(dirname "$nvcc")"
            return 0
        fi
    done
    return 1
}

# from_makefile NAME: prints a variable of the build's Makefile.
# shellcheck disable=SC2016 # make expands it
from_makefile() { make -s -C "$build" -o Makefile --eval 'show-%: ; @echo $($*)' "show-$1"; }

# logged FILE COMMAND...: runs quietly, and shows the end of the log on failure.
logged() {
    local log=$1
    shift
    if ! "$@" </dev/null >>"$log" 2>&1; then
        tail -n 30 "$log" >&2
        die "'$*' failed; the whole log is $log"
    fi
}
