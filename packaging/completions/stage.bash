# bash completion for stage(1). `stage complete` knows the candidates; where it has none, bash offers files.

_stage() {
  local words=() word at candidate
  for ((at = 1; at <= COMP_CWORD; at++)); do
    word=${COMP_WORDS[at]//[\\\"\']/}
    if [[ $word == -- && " ${words[*]} " == *" run "* ]] && ((at < COMP_CWORD)); then
      if declare -F _command_offset >/dev/null; then _command_offset $((at + 1)); fi
      return
    fi
    # bash splits --format=json into three words.
    if [[ $word != = ]]; then
      words+=("${word/#\~\//$HOME/}")
    elif ((at == COMP_CWORD)); then
      words+=("")
    fi
  done
  COMPREPLY=()
  while IFS=$'\t' read -r candidate _; do
    printf -v candidate %q "$candidate"
    COMPREPLY+=("$candidate")
  done < <("${1/#\~\//$HOME/}" complete -- "${words[@]}" 2>/dev/null)
  if [[ ${COMPREPLY[*]} == */ ]]; then compopt -o nospace; fi
}

complete -o default -F _stage stage
