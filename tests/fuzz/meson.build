# They link only with clang: ./dev fuzz builds and runs them.
foreach target : ['journal', 'patterns', 'messages', 'proxy', 'gateway']
  executable('fuzz-' + target, target + '.cpp',
    dependencies: target in ['proxy', 'gateway'] ? sandbox_dep : control_dep,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
