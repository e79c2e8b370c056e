# shellcheck shell=bash
# In ~/.bashrc:  eval "$(jobperf completion bash)"

_jobperf() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command='' choices='' each
  [[ $word == = ]] && word=
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $each == -- ]]; then command=run; fi
    if [[ -z $command && $each =~ ^(run|top|attach|list|advise|seff|doctor|export|url|recordings|completion)$ ]]; then command=$each; fi
  done

  COMPREPLY=()
  case ${previous/#--/-} in
    -script | -output | -record-db) return ;;
    -rate | -timeout | -since | -user | -account | -partition | -name | -node | -cluster | -http-port | -started | -older-than) compopt +o default 2>/dev/null; return ;;
    -engine) choices='auto slurm pbs' ;;
    -format) choices='csv json html' ;;
    -state) choices='pending running completed failed cancelled timeout oom' ;;
    -sort) choices='waste memory-waste gpu-waste core-hours walltime time cpu memory gpu start id name' ;;
    -group-by) choices='user account partition name state' ;;
    completion) choices='bash zsh' ;;
    recordings) choices='list delete prune' ;;
    --) mapfile -t COMPREPLY < <(compgen -c -- "$word"); return ;;
  esac

  if [[ -z $choices && $word == -* ]]; then
    choices='-w -rate -record -load -record-db -http -http-port -http-disable-auth -engine -debug -version -help --json
      --steps --processes --all --output --cluster --timeout --started'
    case $command in
      list) choices+=' --since --user --account --partition --state --name --sort --group-by --csv' ;;
      advise) choices+=' --script --write' ;;
      attach) choices+=' --node' ;;
      export) choices+=' --format' ;;
      recordings) choices+=' --older-than' ;;
    esac
  elif [[ -z $choices ]]; then
    [[ $command == run ]] && return
    [[ $command ]] || choices='run top attach list advise seff doctor export url recordings completion'
    if [[ $word != [a-z]* ]]; then
      # An id may hold brackets, so it is compared and quoted by hand.
      while IFS=$'\t' read -r each _; do
        if [[ $each == "${word//\\/}"* ]]; then COMPREPLY+=("$(printf %q "$each")"); fi
      done < <("${COMP_WORDS[0]/#\~/$HOME}" --timeout 2s completion jobs 2>/dev/null)
    fi
  fi
  for each in $choices; do
    if [[ $each == "$word"* ]]; then COMPREPLY+=("$each"); fi
  done
}

complete -o default -F _jobperf jobperf
