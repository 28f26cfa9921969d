cli_sources += files(
  'run.cpp',
  'race.cpp',
  'bundle.cpp',
  'doctor.cpp',
  'own_stage.cpp',
  'sandbox_flags.cpp',
  'summary.cpp',
)
