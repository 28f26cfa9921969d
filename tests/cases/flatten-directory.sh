# A directory's only child takes its place, and a file sinks into a directory of its own name.
setup() { files pkg/pkg/mod pkg/pkg/pkg/deep note lone/lone; }
act() {
  mv pkg/pkg tmp; rmdir pkg; mv tmp pkg
  mv note tmp; mkdir note; mv tmp note/note
  mv lone/lone tmp; rmdir lone; mv tmp lone
  contents
}
