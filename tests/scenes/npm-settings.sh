# ~/.npmrc holds a token beside settings that matter. Nothing is fetched.
# Needs: npm
printf '%s\n' '@team:registry=http://127.0.0.1:4873/' '//127.0.0.1:4873/:_authToken=made-up' ignore-scripts=true > "$HOME/.npmrc"
is "npm's settings" "http://127.0.0.1:4873/ true" \
  "$(agent 'for key in @team:registry ignore-scripts; do npm --no-update-notifier config get $key; done' | paste -sd' ')"
! agent 'grep made-up ~/.npmrc' || fail "the token is readable"
