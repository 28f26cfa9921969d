cli_sources += files(
  'checkpoint.cpp',
  'log.cpp',
  'restore.cpp',
  'sync.cpp',
  'fork.cpp',
  'hook.cpp',
  'list.cpp',
  'rm.cpp',
  'gc.cpp',
  'verify.cpp',
  'hook_label.cpp',
)
