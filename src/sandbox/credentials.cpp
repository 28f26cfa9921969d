#include "sandbox/credentials.h"

#include <array>
#include <span>

#include "base/files.h"
#include "base/path.h"

namespace stage::sandbox {
namespace {

constexpr std::array kCredentials{
    // Keys and password stores.
    ".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".local/share/kwalletd", ".pki", ".config/sops",
    ".config/op", ".Xauthority",
    // Clouds.
    ".aws", ".azure", ".config/gcloud", ".boto", ".s3cfg", ".oci", ".config/doctl", ".config/hcloud", ".config/rclone",
    ".kube", ".config/containers/auth.json", ".vault-token", ".terraformrc", ".terraform.d/credentials.tfrc.json",
    ".pulumi/credentials.json",
    // Forges, registries and databases.
    ".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli", ".config/hub",
    ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".local/share/gem/credentials",
    ".config/pypoetry/auth.toml", ".config/composer/auth.json", ".composer/auth.json", ".m2/settings-security.xml",
    ".local/share/uv/credentials", ".cache/huggingface/token", ".cache/huggingface/stored_tokens", ".pgpass",
    // The tokens of MCP servers that belong to no one agent.
    ".mcp-auth", ".fastmcp/oauth-mcp-client-cache",
    // Browsers.
    ".mozilla", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware"};

constexpr std::array kSettings{// JavaScript.
                               ".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pnpm/rc", ".config/pnpm/auth.ini",
                               ".bunfig.toml", ".config/.bunfig.toml",
                               // Python.
                               ".pypirc", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".condarc",
                               // Other languages.
                               ".m2/settings.xml", ".gradle/gradle.properties", ".cargo/config", ".cargo/config.toml",
                               ".gemrc", ".bundle/config", ".config/go/env", ".nuget/NuGet/NuGet.Config",
                               // Docker and git.
                               ".docker/config.json", ".gitconfig", ".config/git/config"};

std::vector<std::string> paths_under(const std::string& home, std::span<const char* const> names) {
  std::vector<std::string> paths;
  for (const char* name : names) {
    const std::string path = join(home, name);
    paths.push_back(exists(path) ? real_path(path).value_or(path) : path);
  }
  return paths;
}

}  // namespace

std::vector<std::string> credential_paths(const std::string& home) {
  return paths_under(home, kCredentials);
}

std::vector<std::string> settings_paths(const std::string& home) {
  return paths_under(home, kSettings);
}

std::vector<std::string> private_key_names() {
  return {"id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"};
}

}  // namespace stage::sandbox
