cli_sources += files(
  'run.cpp',
  'race.cpp',
  'bundle.cpp',
  'doctor.cpp',
  'introduction.cpp',
  'own_stage.cpp',
  'profile_show.cpp',
  'sandbox_flags.cpp',
  'summary.cpp',
)
