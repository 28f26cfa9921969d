cli_sources += files(
  'policy_flags.cpp',
)
