# The workspace is moved aside and copied afresh under a mounted view.
mkdir p; cd p || exit; seq 3 > a; view=$(stage mount); echo n > "$view/new"
cd ..; mv p p.old; cp -a p.old p; cd p || exit; echo u > user; sleep 1.5
stage apply; found=$(ls "$view" | xargs); stage unmount
is "the view" "a new user" "$found"
