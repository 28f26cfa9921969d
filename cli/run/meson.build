profile_entries = []
foreach agent : ['aider', 'claude', 'codex', 'gemini', 'opencode']
  profile = 'profiles' / agent + '.json'
  profile_entries += 'BuiltInProfile{"' + agent + '", R"json(' + import('fs').read(profile) + ')json"}'
  install_data(profile, install_dir: get_option('datadir') / 'stage/profiles')
endforeach
configure_file(input: 'built_in_profiles.h.in', output: 'built_in_profiles.h',
  configuration: {'PROFILES': ', '.join(profile_entries)},
)

# Loading the shared library would add to the start of every command.
crypto_dep = dependency('libcrypto', static: true)

cli_sources += files(
  'run.cpp',
  'race.cpp',
  'bundle.cpp',
  'doctor.cpp',
  'attachment.cpp',
  'background_run.cpp',
  'bundle_rules.cpp',
  'bundle_sandbox.cpp',
  'bundle_writer.cpp',
  'contest.cpp',
  'fingerprint.cpp',
  'inputs.cpp',
  'inside.cpp',
  'logins.cpp',
  'placement.cpp',
  'profile.cpp',
  'record.cpp',
  'request.cpp',
  'sandbox_flags.cpp',
  'seal.cpp',
  'session.cpp',
  'settings.cpp',
  'sha256.cpp',
  'staged_files.cpp',
  'summary.cpp',
  'throwaway.cpp',
)
