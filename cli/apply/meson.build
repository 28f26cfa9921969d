cli_sources += files(
  'apply.cpp',
  'apply_rebase.cpp',
  'land.cpp',
  'discard.cpp',
  'feedback.cpp',
  'git_report.cpp',
  'hunk_editor.cpp',
  'hunk_prompt.cpp',
  'undo.cpp',
)
