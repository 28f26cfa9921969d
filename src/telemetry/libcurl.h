#pragma once

#include <curl/curl.h>

// libcurl is loaded with dlopen() on first use, since it and its dependencies take longer to load than most verbs take
// to run. Include this header in .cpp files only.
namespace stage::telemetry {

// Every function that we call, without its "curl_". To use another, add it here.
#define STAGE_LIBCURL_FUNCTIONS(X) \
  X(easy_cleanup)                  \
  X(easy_getinfo)                  \
  X(easy_init)                     \
  X(easy_setopt)                   \
  X(easy_strerror)                 \
  X(global_init)                   \
  X(multi_add_handle)              \
  X(multi_cleanup)                 \
  X(multi_info_read)               \
  X(multi_init)                    \
  X(multi_perform)                 \
  X(multi_poll)                    \
  X(multi_remove_handle)           \
  X(multi_strerror)                \
  X(slist_append)                  \
  X(slist_free_all)                \
  X(version_info)

struct Libcurl {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define STAGE_DECLARE(name) decltype(&::curl_##name) name;
  STAGE_LIBCURL_FUNCTIONS(STAGE_DECLARE)
#undef STAGE_DECLARE
};

// Loads the library on first use: curl().easy_init(). Throws Error if it is not installed.
const Libcurl& curl();

}  // namespace stage::telemetry
