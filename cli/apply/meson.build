cli_sources += files(
  'apply.cpp',
  'discard.cpp',
  'feedback.cpp',
  'git_report.cpp',
  'hunk_editor.cpp',
  'hunk_prompt.cpp',
  'undo.cpp',
)
