cli_sources += files(
  'apply.cpp',
  'discard.cpp',
  'feedback.cpp',
  'hunk_editor.cpp',
  'hunk_prompt.cpp',
  'undo.cpp',
)
