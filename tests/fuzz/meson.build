# They link only with clang: ./dev fuzz builds and runs them.
foreach target : ['journal', 'patterns', 'messages']
  executable('fuzz-' + target, target + '.cpp',
    dependencies: control_dep,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
