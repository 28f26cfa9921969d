cli_sources += files(
  'status.cpp',
  'diff.cpp',
  'show.cpp',
  'export.cpp',
  'pager.cpp',
  'review.cpp',
  'status_git.cpp',
  'status_home.cpp',
  'status_text.cpp',
)
