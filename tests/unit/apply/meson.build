unit_sources += files(
  'git_test.cpp',
  'plan_test.cpp',
)
