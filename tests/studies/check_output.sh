#!/usr/bin/env bash
# check_output.sh pattern REGEX COMMAND...  requires output that matches the extended regular expression.
# check_output.sh aucs COUNT COMMAND...     requires COUNT mean AUCs in the summary, each at least 0.8.
# Both require that COMMAND exits with 0. In REGEX, a dot also matches a newline.
set -euo pipefail

exit_with_error() {
  echo "check_output.sh: $1" >&2
  exit 1
}

(($# >= 3)) || exit_with_error "got $# arguments, expected a mode, its value and a command"
mode=$1 expected=$2
shift 2

exit_code=0
output=$("$@") || exit_code=$?
printf '%s\n' "$output"
((exit_code == 0)) || exit_with_error "the exit code is $exit_code, expected 0"

case $mode in
  pattern)
    [[ $output =~ $expected ]] || exit_with_error "the output does not match '$expected'"
    ;;
  aucs)
    # The summary is "Mean AUC over ...: METHOD AUC, METHOD AUC."
    IFS=, read -ra entries <<<"$(sed -n 's/^Mean AUC over [^:]*: \(.*\)\.$/\1/p' <<<"$output")"
    ((${#entries[@]} == expected)) || exit_with_error "the summary has ${#entries[@]} AUCs, expected $expected"
    for entry in "${entries[@]}"; do
      [[ ${entry##* } =~ ^(1|0\.[89][0-9]*)$ ]] || exit_with_error "the AUC in '${entry# }' is not from 0.8 to 1"
    done
    ;;
  *) exit_with_error "the mode is '$mode', expected pattern or aucs" ;;
esac
