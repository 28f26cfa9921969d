# Debian's doctest has no pkg-config file, so dependency() would find it only where CMake is installed.
if not get_option('tests').disabled() and cpp.has_header('doctest/doctest.h')
  doctest_dep = declare_dependency()
else
  doctest_dep = dependency('doctest', required: get_option('tests'))
endif
rapidcheck_dep = cpp.find_library('rapidcheck', required: get_option('tests'))
if doctest_dep.found() and rapidcheck_dep.found()
  unit_sources = files('unit/main.cpp')
  foreach folder : ['base', 'sandbox', 'observe', 'policy', 'state', 'layer', 'stager', 'apply']
    subdir('unit' / folder)
  endforeach
  unit_tests = executable('unit-tests', unit_sources,
    dependencies: [apply_dep, sandbox_dep, doctest_dep, rapidcheck_dep],
    override_options: 'optimization=0',
    build_by_default: false,
  )
  test('unit', unit_tests, timeout: 120)
endif

subdir('fuzz')
