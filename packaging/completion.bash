# shellcheck shell=bash
# Bash completion for mpictl. Commands and options are read from its --help, and jobs and nodes from the daemon.

# _mpictl_offer WORD COMPGEN_OPTION...
_mpictl_offer() {
  mapfile -t COMPREPLY < <(compgen "${@:2}" -- "$1")
}

# The first column of a table, without its heading. compgen would expand other characters than these.
_mpictl_names() {
  timeout 2 "$@" 2>/dev/null | awk 'NR > 1 && $1 ~ /^[a-z0-9_.-]+$/ {print $1}'
}

# Prints "OPTION PLACEHOLDER" for each option in a help text.
_mpictl_options() {
  awk '/^  -/ { split(substr($0, 3), columns, /  +/); split(columns[1], words, " ")
                count = split(words[1], names, ","); for (i = 1; i <= count; i++) print names[i], words[2] }'
}

# _mpictl_value PROGRAM WORD PLACEHOLDER
_mpictl_value() {
  case $3 in
    LIST) _mpictl_offer "${2##*,}" -P "${2%"${2##*,}"}" -W "$(_mpictl_names "$1" nodes)" ;;
    JOB | JOB...) _mpictl_offer "$2" -W "$(_mpictl_names "$1" jobs)" ;;
    STATE) _mpictl_offer "$2" -W 'waiting running succeeded failed cancelled' ;;
    USER) _mpictl_offer "$2" -A user ;;
    SIGNAL) _mpictl_offer "$2" -A signal ;;
    KEY=VALUE)
      _mpictl_offer "$2" -S = -W "$("$1" config --template | sed -n '/^## Job/,$s/^#\([a-z_]*\) = .*/\1/p')"
      compopt -o nospace 2>/dev/null
      ;;
    FILE | DIR | PATTERN) compopt -o default 2>/dev/null ;;
    *'|'*) _mpictl_offer "$2" -W "$(tr '|' '\n' <<<"$3" | grep -v '[A-Z]')" ;;
  esac
}

_mpictl() {
  local program=$1 word=$2 help placeholder i operands=0
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    _mpictl_offer "$word" -W "$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')"
    return
  fi
  help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return
  local -A takes
  while read -r i placeholder; do takes[$i]=$placeholder; done < <(_mpictl_options <<<"$help")

  # Bash splits words at = and :, so those and what follows them belong to the word before.
  placeholder=
  for ((i = 2; i < COMP_CWORD; i++)); do
    case ${COMP_WORDS[i]} in
      = | :) ((++i < COMP_CWORD)) || { compopt -o default 2>/dev/null; return; }; placeholder= ;;
      -*) placeholder=${takes[${COMP_WORDS[i]}]-} ;;
      *) [[ -n $placeholder ]] || ((++operands)); placeholder= ;;
    esac
  done

  local -a expected
  read -ra expected < <(sed -n '/^Usage: /{s/\[[^]]*\]//g; s/^Usage: [^ ]* [^ ]*//p}' <<<"$help")
  if [[ ${expected[0]-} == PROGRAM ]] && ((operands > 0)); then
    compopt -o default 2>/dev/null
  elif [[ -n $placeholder ]]; then
    _mpictl_value "$program" "$word" "$placeholder"
  elif [[ $word == -* ]]; then
    _mpictl_offer "$word" -W "${!takes[*]}"
  elif [[ ${expected[0]-} == PROGRAM ]]; then
    compopt -o filenames 2>/dev/null
    _mpictl_offer "$word" -c
  else
    [[ ${expected[0]-} != *... ]] || operands=0
    _mpictl_value "$program" "$word" "${expected[operands]-}"
  fi
}

complete -F _mpictl mpictl
