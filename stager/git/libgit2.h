#pragma once

#include <git2.h>

#include <memory>
#include <string_view>

// libgit2 is loaded with dlopen() on first use, since loading and initialising it takes milliseconds that `run` and
// `mount` cannot spare. Include this header in .cpp files only.
namespace stage::stager {

// Every function that we call, without its "git_". To use another, add it here.
#define STAGE_LIBGIT2_FUNCTIONS(X) \
  X(buf_dispose)                   \
  X(error_last)                    \
  X(libgit2_init)                  \
  X(merge_file)                    \
  X(merge_file_result_free)        \
  X(odb_hash)                      \
  X(oid_tostr_s)                   \
  X(patch_free)                    \
  X(patch_from_buffers)            \
  X(patch_get_hunk)                \
  X(patch_get_line_in_hunk)        \
  X(patch_num_hunks)               \
  X(patch_to_buf)

struct Libgit2 {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define STAGE_DECLARE(name) decltype(&::git_##name) name;
  STAGE_LIBGIT2_FUNCTIONS(STAGE_DECLARE)
#undef STAGE_DECLARE
};

// Loads the library on first use: git().patch_free(patch). Thread-safe. Throws Error if it is not installed.
const Libgit2& git();

// Returns the result of a libgit2 call, or throws "cannot <action> <subject>: <libgit2's reason>" if it is negative.
int check_git(int result, std::string_view action, std::string_view subject = {});

template <auto Free>
struct GitDeleter {
  template <typename T>
  void operator()(T* object) const {
    (git().*Free)(object);
  }
};

// Owns an object that libgit2 has allocated. Fill it with out(): git().patch_from_buffers(out(patch), ...).
template <typename T, auto Free>
using GitHandle = std::unique_ptr<T, GitDeleter<Free>>;

using GitPatch = GitHandle<git_patch, &Libgit2::patch_free>;

// A stand-in for C++23's std::out_ptr. The handle takes the object at the end of the full expression.
template <typename Handle>
class OutPointer {
 public:
  explicit OutPointer(Handle& handle) : handle_(handle) {}
  OutPointer(const OutPointer&) = delete;
  OutPointer& operator=(const OutPointer&) = delete;
  ~OutPointer() { handle_.reset(object_); }

  operator typename Handle::pointer *() { return &object_; }  // NOLINT(google-explicit-constructor)

 private:
  Handle& handle_;
  typename Handle::pointer object_ = nullptr;
};

template <typename Handle>
OutPointer<Handle> out(Handle& handle) {
  return OutPointer<Handle>(handle);
}

// Owns a buffer that libgit2 fills.
class GitBuffer {
 public:
  GitBuffer() = default;
  GitBuffer(const GitBuffer&) = delete;
  GitBuffer& operator=(const GitBuffer&) = delete;
  ~GitBuffer() { git().buf_dispose(&buffer_); }

  git_buf* get() { return &buffer_; }
  std::string_view view() const { return {buffer_.ptr, buffer_.size}; }

 private:
  git_buf buffer_{};
};

}  // namespace stage::stager
