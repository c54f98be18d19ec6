# Bash completion for windrow. Commands, options and their choices come from its help.
# shellcheck shell=bash

_windrow() {
    local current=$2 previous=$3 command=("${COMP_WORDS[1]}") words prefix=
    [[ ${COMP_WORDS[*]:1:2} != @(sweep|bench)\ @(reduce|rolling|bucket) ]] || command+=("${COMP_WORDS[2]}")
    if ((COMP_CWORD == 1)); then
        words="--help --version $("$1" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]\+\) .*/\1/p')"
    elif ((COMP_CWORD == 2)) && [[ $previous == sweep ]]; then
        words="reduce rolling bucket"
    elif [[ $previous == -a || $previous == --aggregates ]]; then
        words=$("$1" reduce --help | sed -n 's/.*Any of //p' | sed 's/:[A-Z]*/:/g; s/pNN/p/' | tr -d ,)
        [[ $current != *,* ]] || prefix=${current%,*},
    elif [[ $current == -* ]]; then
        words=$("$1" "${command[@]}" --help 2>/dev/null | grep -oE '^  (-.,)?--[a-z-]+' | grep -oE -- '--.*')
    elif [[ $previous == --* ]]; then
        # A list of choices reads "a (default), b or c", after the option and the name of its value.
        words=$("$1" "${command[@]}" --help 2>/dev/null | sed 's/ (default)//' |
            sed -nE "s/^  $previous [A-Z]+  +(([a-z0-9]+, )*[a-z0-9]+ or [a-z0-9]+).*/\1/p" | sed 's/,\| or / /g')
    fi
    mapfile -t COMPREPLY < <(compgen -P "$prefix" -W "$words" -- "${current##*,}")
}

complete -o default -F _windrow windrow
