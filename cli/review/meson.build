cli_sources += files(
  'status.cpp',
  'diff.cpp',
  'show.cpp',
  'export.cpp',
  'changes_json.cpp',
  'pager.cpp',
  'review.cpp',
  'status_text.cpp',
)
