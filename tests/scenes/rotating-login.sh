# A refresh token works once. One run refreshes; a second one that starts later must see the new token.
login=.claude/.credentials.json; mkdir "$HOME/.claude"; echo '{"token": "0"}' > "$HOME/$login"
stage -s a run -q --profile claude --net none -- \
  sh -c "echo '{\"token\": \"1\"}' > ~/$login; until [ -e finished ]; do sleep 0.05; done" &
await 'grep -q 1 "$HOME/$login"'
found=$(stage -s b run -q --profile claude --net none -- cat "$HOME/$login"); touch finished; wait
is "the login in the second run" '{"token": "1"}' "$found"
