stager_sources += files(
  'checkpoint_socket.cpp',
  'checkpoints.cpp',
  'collect.cpp',
  'fork.cpp',
  'references.cpp',
  'remove.cpp',
  'restore.cpp',
  'salvage.cpp',
  'steps.cpp',
  'sweep.cpp',
)
