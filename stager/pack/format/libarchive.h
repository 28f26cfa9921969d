#pragma once

#include <archive.h>
#include <archive_entry.h>

// libarchive is loaded with dlopen() on first use, since it brings a dozen libraries that no other verb should wait
// for. Include this header in .cpp files only.
namespace stage::pack {

// Every function that we call, without its "archive_". To use another, add it here.
#define STAGE_LIBARCHIVE_FUNCTIONS(X) \
  X(entry_filetype)                   \
  X(entry_free)                       \
  X(entry_hardlink)                   \
  X(entry_new)                        \
  X(entry_pathname)                   \
  X(entry_set_filetype)               \
  X(entry_set_mtime)                  \
  X(entry_set_pathname)               \
  X(entry_set_perm)                   \
  X(entry_set_size)                   \
  X(entry_size)                       \
  X(entry_sparse_count)               \
  X(error_string)                     \
  X(read_data)                        \
  X(read_free)                        \
  X(read_new)                         \
  X(read_next_header)                 \
  X(read_open)                        \
  X(read_support_format_tar)          \
  X(write_close)                      \
  X(write_data)                       \
  X(write_free)                       \
  X(write_header)                     \
  X(write_new)                        \
  X(write_open)                       \
  X(write_set_format_pax_restricted)

struct Libarchive {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define STAGE_DECLARE(name) decltype(&::archive_##name) name;
  STAGE_LIBARCHIVE_FUNCTIONS(STAGE_DECLARE)
#undef STAGE_DECLARE
};

// Loads the library on first use. Throws Error, with cause ELIBACC, if it is not installed.
const Libarchive& libarchive();

}  // namespace stage::pack
