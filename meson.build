project('stage', 'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'warning_level=2', 'optimization=2', 'debug=false',
    # The files of a folder are compiled as one, since most of the work for each is the same headers and templates.
    'unity=on', 'unity_size=48', 'b_staticpic=false', 'b_pie=true'],
)

cpp = meson.get_compiler('cpp')
add_project_arguments('-D_FILE_OFFSET_BITS=64', '-Wshadow', '-Wno-missing-field-initializers', language: 'cpp')
# GCC takes each file of a unit for a header, in which a class must not hold a private type.
add_project_arguments(cpp.get_supported_arguments('-Wno-subobject-linkage'), language: 'cpp')
if cpp.get_id() == 'gcc'
  # GCC collects its garbage from 128 MiB on, which takes 6% of its time. This is in KiB.
  add_project_arguments('--param=ggc-min-heapsize=1048576', language: 'cpp')
endif

threads_dep = dependency('threads')
fuse_dep = dependency('fuse3', version: '>=3.14', include_type: 'system')
xxhash_dep = dependency('libxxhash')
if (xxhash_dep.type_name() != 'internal' and cpp.has_header('xxh_x86dispatch.h', dependencies: xxhash_dep)
    and cpp.has_function('XXH3_64bits_dispatch', dependencies: xxhash_dep))
  xxhash_dep = declare_dependency(dependencies: xxhash_dep, compile_args: '-DSTAGE_XXH_DISPATCH')
endif
sqlite_dep = dependency('sqlite3')
json_dep = dependency('nlohmann_json')
fmt_dep = dependency('fmt')
spdlog_dep = dependency('spdlog')
cli11_dep = dependency('CLI11')

# Each folder is a library that names only folders above it in this list.
includes = include_directories('.', 'src')
subdir('src/base')
subdir('src/sandbox')
subdir('src/store')
subdir('src/observe')
subdir('src/policy')
subdir('src/telemetry')
subdir('src/state')
subdir('src/data')
subdir('src/journal')
subdir('src/layer')
subdir('src/home')
subdir('src/control')
subdir('fusefs/adapter')
subdir('fusefs/server')
subdir('stager/git')
subdir('stager/git/view')
subdir('stager/guards')
subdir('stager/changes')
subdir('stager/diff')
subdir('stager/pin')
subdir('stager/history')
subdir('stager/apply/commit')
subdir('stager/apply/plan')
subdir('stager/apply')
subdir('stager/review')
subdir('stager/sync')
subdir('stager/land')
subdir('stager/undo')
subdir('stager/bundle')
subdir('stager/run')
subdir('stager/pack/format')
subdir('stager/pack')
subdir('cli')

stage_exe = executable('stage', link_whole: cli_lib, link_language: 'cpp', link_args: '-Wl,--gc-sections', install: true)

subdir('man')
subdir('packaging')
subdir('tests')
subdir('bench')
