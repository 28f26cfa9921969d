# They link only with clang: ./dev fuzz builds and runs them.
fuzzed_libraries = {'proxy': sandbox_dep, 'gateway': sandbox_dep, 'pack': pack_format_dep}
foreach target : ['journal', 'patterns', 'messages', 'proxy', 'gateway', 'pack']
  executable('fuzz-' + target, target + '.cpp',
    dependencies: fuzzed_libraries.get(target, control_dep),
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
