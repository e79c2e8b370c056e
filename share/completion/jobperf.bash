# shellcheck shell=bash
# In ~/.bashrc:  eval "$(jobperf completion bash)"

# jobperf itself says what may come next, so this script lists no command or flag.
_jobperf() {
  local word=${COMP_WORDS[COMP_CWORD]} kind count choice
  [[ $word == = ]] && word=
  COMPREPLY=()
  {
    read -r kind count
    [[ $kind == words ]] && compopt +o default 2>/dev/null
    [[ $kind == program && $count == 1 && $word != */* ]] && mapfile -t COMPREPLY < <(compgen -c -- "$word")
    # An id may hold brackets, so it is compared and quoted by hand.
    while IFS=$'\t' read -r choice _; do
      if [[ $choice && $choice == "${word//\\/}"* ]]; then COMPREPLY+=("$(printf %q "$choice")"); fi
    done
  } < <("${COMP_WORDS[0]/#\~/$HOME}" completion words -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}

complete -o default -F _jobperf jobperf
