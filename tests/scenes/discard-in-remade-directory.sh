# A directory is moved away and made anew. A discard there changes a file's bytes, so it needs a new time.
mkdir d; echo old > d/x; agent 'mv d e; mkdir d; echo new > d/x; touch built'
sleep 0.05; stage discard d/x
is "the file, if it is newer than the build" old "$(agent 'find d/x -newer built -exec cat {} +')"
