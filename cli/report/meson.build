cli_sources += files(
  'report.cpp',
  'watch.cpp',
  'policy_show.cpp',
  'policy_check.cpp',
  'policy_suggest.cpp',
  'many_tasks.cpp',
  'observed.cpp',
  'otlp_file.cpp',
  'policy_flags.cpp',
  'shown_rules.cpp',
  'watch_hosts.cpp',
  'watch_session.cpp',
)
