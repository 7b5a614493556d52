#!/usr/bin/env bash
# check.sh PREFIX configures the consumer against a lichen that is installed there with both components.
set -euo pipefail
prefix=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# check_configuration EXIT_CODE EXPECTED_TEXT KEYWORD DISABLED_PACKAGE
check_configuration() {
  local code=0
  cmake -S "$(dirname "$0")" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$prefix" -DKEYWORD="$3" \
    -U 'CMAKE_DISABLE_FIND_PACKAGE_*' "-DCMAKE_DISABLE_FIND_PACKAGE_$4=ON" >"$scratch/log" 2>&1 || code=$?
  if [[ $code != "$1" ]] || ! grep -qF "$2" "$scratch/log"; then
    echo "$3 without $4: exit code $code, expected $1 and the text '$2'"
    cat "$scratch/log"
    exit 1
  fi
}

check_configuration 0 'components: [formats]' OPTIONAL_COMPONENTS MPI
check_configuration 0 'components: [mpi]' OPTIONAL_COMPONENTS HDF5
check_configuration 0 'components: [formats;mpi]' COMPONENTS Catch2
check_configuration 1 "component 'mpi' needs the package MPI" COMPONENTS MPI
echo "package: optional components work"
