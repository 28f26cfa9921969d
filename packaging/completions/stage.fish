# fish completion for stage(1). `stage complete` knows the candidates; where it has none, this offers files.

function __stage_candidates
    set -l words (commandline --tokenize --current-process --cut-at-cursor)
    set -l token (commandline --current-token --cut-at-cursor)
    set -l dashes (contains --index -- -- $words)
    if test -n "$dashes"; and contains -- run $words[1..$dashes]
        complete --do-complete (string join ' ' -- (string escape -- $words[(math $dashes + 1)..]) $token)
        return
    end
    set -l typed (string replace --regex -- '^~/' $HOME/ $words)
    set -l option (string match --regex -- '^--[^=]+(?==)' "$token")
    set -l joint
    if test -n "$option"
        set --append typed $option
        set joint $option=
        set token (string replace -- $joint '' $token)
    end
    set -l found ($typed[1] complete -- $typed[2..] (string unescape -- "$token") 2>/dev/null)
    if set --query found[1]
        printf '%s\n' "$joint"$found
    else
        printf '%s\n' "$joint"(__fish_complete_path "$token")
    end
end

complete --command stage --no-files --arguments '(__stage_candidates)'
