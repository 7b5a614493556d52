#!/usr/bin/env bash
# cases.sh CASE BUILD_DIRECTORY [MPIRUN] runs one case, on this machine only.
set -euo pipefail
build=$2 mpirun=${3:-}
lichen=$build/lichen
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed at line $LINENO: $BASH_COMMAND"; tail "$scratch"/*errors' ERR
set -E
cd "$scratch"

# run_on_ranks N COMMAND... Open MPI does not free all its memory, so a leak checker would blame it.
run_on_ranks() {
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader \
    OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_oob_tcp_if_include=lo ASAN_OPTIONS=detect_leaks=0 \
    "$mpirun" --host "localhost:$1" --oversubscribe --bind-to none -n "$@" </dev/null
}

make_study() {
  "$lichen" simulate --samples 40 --features 30 --out study >/dev/null
  study=(--table study/table.tsv --metadata study/metadata.tsv --trait group)
  forest=("$lichen" forest "${study[@]}" --trees 20 --permutations 99)
}

# check_same_on_ranks N COMMAND... compares the files and what is printed with those of one process.
check_same_on_ranks() {
  "${@:2}" --out out >alone.printed 2>alone.errors
  mv out alone
  run_on_ranks "$@" --out out >printed 2>errors
  diff -r alone out
  diff alone.printed printed
  diff <(grep '^Note' alone.errors || true) <(grep '^Note' errors || true)
  rm -r alone out
}

# expect_failure CODE MESSAGE COMMAND... expects the message once.
expect_failure() {
  local code=0
  "${@:3}" >printed 2>errors || code=$?
  [[ $code == "$1" && $(grep -c '^lichen: ' errors) == 1 ]]
  grep -q "^lichen: .*$2" errors
}

# A limit on the size of files kills the run in the middle of a record, with no chance to clean up.
kill_midway() {
  local code=0
  (ulimit -c 0 -f 2 && exec "$@" --journal-after 0 --out out) || code=$?
  [[ $(kill -l "$code") == XFSZ && -s out/.lichen-journal-forest && -n $(echo out/.lichen-??????/.lichen-lock | xargs ls) ]]
}

# expect_resume BLOCKS COMMAND... expects the files of the directory `whole`, after resuming so many blocks (a pattern).
expect_resume() {
  "${@:2}" --out out >printed 2>errors
  # shellcheck disable=SC2053 # BLOCKS is a pattern.
  [[ $(sed -n 's/^Note: Resumed with \([0-9]*\) .*/\1/p' errors) == $1 ]]
  diff -r whole out
  rm -r out
}

case $1 in
  commands)
    make_study
    check_same_on_ranks 2 "${forest[@]}" --stability 5 --error-rates --threads 2
    check_same_on_ranks 3 "$lichen" forest "${study[@]}" --trees 10 --candidates 3 --permutations 0
    check_same_on_ranks 3 "$lichen" mmd "${study[@]}" --tree study/tree.nwk
    check_same_on_ranks 2 "$lichen" analyze "${study[@]}"
    check_same_on_ranks 2 "$lichen" tune "${study[@]}" --tree study/tree.nwk --replicates 20 --kernel spectrum:4
    [[ $(run_on_ranks 2 "$lichen" --version | wc -l) == 1 ]]
    ;;
  studies)
    studies=$build/lichen-studies
    check_same_on_ranks 3 "$studies" two-sample --features 30 --replicates 8 --group-sizes 5 --kernel spectrum:4,unifrac
    check_same_on_ranks 2 "$studies" trait --features 40 --samples 30 --replicates 3 --kernel spectrum:4
    check_same_on_ranks 2 "$studies" classifier --transform relative --trees 5 --permutations 19 --replicates 3
    check_same_on_ranks 3 "$studies" compositional --replicates 2
    check_same_on_ranks 2 "$studies" log-normal --samples 300 --groups 20 --replicates 3 --trees 3
    check_same_on_ranks 3 "$studies" genotype --samples 200 --genes 20 --replicates 2 --inducing 10 --max-iterations 3 --trees 3
    ;;
  example)
    "$build/examples/cluster/example_cluster" >alone
    run_on_ranks 3 "$build/examples/cluster/example_cluster" >printed 2>errors
    grep -q '^p = ' alone
    diff alone printed
    ;;
  faults)
    make_study
    faults=$build/tests/cluster/rank_faults
    expect_failure 2 "no column 'height'" run_on_ranks 3 "$lichen" mmd "${study[@]::4}" --trait height --out out
    [[ ! -e out ]]
    expect_failure 2 'on rank 0: cannot write to the directory' run_on_ranks 2 "${forest[@]}" --out study/table.tsv/out
    expect_failure 1 'not doing the same work' run_on_ranks 1 "${forest[@]}" --out out : -n 1 "${forest[@]}" --seed 2 --out out
    expect_failure 2 'on rank 1: no file' run_on_ranks 3 "$faults" before
    expect_failure 2 'on rank 1: no file' run_on_ranks 2 "$faults" unheard
    expect_failure 1 'broken' run_on_ranks 3 "$faults" inside
    expect_failure 1 'on rank 1: cancelled' run_on_ranks 2 "$faults" stop
    if run_on_ranks 2 "$faults" killed 2>errors; then false; fi
    ;;
  cores)
    cores=$("$build/tests/cluster/rank_faults" cores)
    for count in 2 3; do
      [[ $(run_on_ranks $count "$build/tests/cluster/rank_faults" cores) == $((cores < count ? count : cores / count * count)) ]]
    done
    [[ $(SLURM_CPUS_PER_TASK=1 "$build/tests/cluster/rank_faults" cores) == 1 ]]
    ;;
  initialization)
    faults=$build/tests/cluster/rank_faults
    expect_failure 2 'MPI has been finalised' run_on_ranks 1 "$faults" initialize finalized
    expect_failure 2 'is MPI_THREAD_SINGLE' run_on_ranks 1 "$faults" initialize single
    expect_failure 2 'at least MPI_THREAD_SERIALIZED' run_on_ranks 1 "$faults" initialize thread
    # The environment that the launcher of another MPI library leaves: its size, and a world of one rank.
    expect_failure 2 'started 2 processes' run_on_ranks 1 env -u OMPI_COMM_WORLD_SIZE PMI_SIZE=2 "$faults" cores
    ;;
  resume)
    make_study
    "${forest[@]}" --out whole >printed 2>errors
    kill_midway "${forest[@]}" --threads 1
    expect_resume '[1-9]*' "${forest[@]}" --threads 3
    kill_midway "${forest[@]}" --seed 2
    expect_resume '' "${forest[@]}"
    # Other content that reads as the same study, and then another build.
    kill_midway "${forest[@]}"
    echo >>study/table.tsv
    expect_resume '' "${forest[@]}"
    kill_midway "${forest[@]}"
    cp "$lichen" rebuilt && echo >>rebuilt
    expect_resume '' ./rebuilt "${forest[@]:1}"
    ;;
  interrupt)
    make_study
    "$lichen" forest "${study[@]}" --permutations 9999999 --journal-after 0 --out out 2>errors &
    until [[ -s out/.lichen-journal-forest ]]; do
      kill -0 $!
      sleep 0.05
    done
    kill -INT $!
    code=0 && wait $! || code=$?
    [[ $code == 1 && $(ls -A out) == .lichen-journal-forest ]]
    grep -q 'interrupted. Run the same command again to resume' errors
    ;;
  resume_on_ranks)
    make_study
    "${forest[@]}" --out whole >printed 2>errors
    kill_midway "${forest[@]}"
    expect_resume '[1-9]*' run_on_ranks 3 "${forest[@]}"
    mkdir -p out/result.json
    expect_failure 2 'conflicts with' run_on_ranks 2 "${forest[@]}" --journal-after 0 --out out
    rmdir out/result.json
    expect_resume 198 "${forest[@]}"
    ;;
  *) false ;;
esac
