#compdef stage
# zsh completion for stage(1). `stage complete` knows the candidates; where it has none, this offers files.

local dashes=${words[(i)--]} line
if (( dashes < CURRENT && ${words[(i)run]} < dashes )); then
  shift $dashes words
  (( CURRENT -= dashes ))
  _normal
  return
fi

local -a typed=("${(@Q)words[2,CURRENT-1]}") described directories
compset -P '--[^=]##=' && typed+=("${IPREFIX%=}")
for line in ${(f)"$(${~words[1]} complete -- "${(@)typed/#\~\//$HOME/}" "${(Q)PREFIX}" 2>/dev/null)"}; do
  if [[ $line == */ ]]; then
    directories+=("$line")
  else
    described+=("${${${line//\\/\\\\}//:/\\:}/$'\t'/:}")
  fi
done

if (( $#described + $#directories )); then
  compadd -S '' -a directories
  _describe stage described || (( $#directories ))
else
  _files
fi
