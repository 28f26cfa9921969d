cli_sources += files(
)
