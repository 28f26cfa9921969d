#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "stager/git/config.h"
#include "stager/guards/rebase.h"
#include "stager/guards/settings.h"
#include "stager/guards/shell.h"

namespace stage::stager {
namespace {

// Joins the scripts with spaces, and writes $ for text that only the shell knows.
std::string shown(const std::vector<std::string>& scripts) {
  std::string text;
  for (const std::string& script : scripts) text += (text.empty() ? "" : " ") + script;
  std::ranges::replace(text, kUnknownText, '$');
  return text;
}

std::string config_text(std::string_view text) {
  std::string lines;
  for (const ConfigEntry& entry : parse_config(text)) lines += entry.key + "=" + entry.value.value_or("-") + "|";
  return lines;
}

TEST_CASE("git's configuration is read in each of its spellings") {
  CHECK(config_text("\xef\xbb\xbf[Core]\r\n\tHooksPath = a b  ; c\r\n") == "core.hookspath=a b|");
  CHECK(config_text("[a \"B.\\\"c\"] x\n# [z]\ny=\" #\"\\t\\\n z") == "a.B.\"c.x=-|a.B.\"c.y= #\t z|");
  CHECK(config_text("[a.B]\n= bad\nx =\n[c][d]y=1") == "a.b.x=|d.y=1|");
}

TEST_CASE("includes are followed under any condition, and a circle of them ends") {
  const auto read = [](const std::string& path) -> std::string {
    if (path == "/r/config") return "[includeIf \"onbranch:x\"]\npath = a\n[b]\nc = 2";
    return path == "/r/a" ? "[b]\nc = 1\n[include]\npath = a\npath = missing" : "";
  };
  const Config config = read_config("/r", "/r", read);
  CHECK(std::ranges::count(config.files, "/r/missing", &Config::File::path) > 0);
  for (const ConfigEntry& entry : config.entries) {
    if (entry.key == "b.c") CHECK(entry.is_conditional == (entry.value == "1"));
  }
}

TEST_CASE("a shell script runs its commands and what it gives to interpreters, and not its data") {
  const auto run_by = [](std::string_view text) { return shown(scripts_run_by(text)); };
  CHECK(run_by(". lib.sh && python3.12 -u tools/a.py data/x | ./b > out/c 2>&1") == "lib.sh tools/a.py ./b");
  CHECK(run_by("if ! A=b/c exec \"$(dirname \"$0\")/x y\"; then ${HOME}/z; fi") == "$/x y ~/z");
  CHECK(run_by("bash -euo pipefail a; sh -ec 'b/c d/e'; x=`f/g`; timeout 5s npx -y tsx h") == "a b/c f/g h");
  CHECK(run_by("a/b \\\r\n c/d\r\ne/f # g/h\r\n") == "a/b e/f");
  CHECK(run_by("cat <<-'END'\nit's a/b\nc/d\n\tEND\ne/f") == "e/f");
  CHECK(run_by("case $1 in a/b) c/d;; esac; (e/f)") == "c/d e/f");
  CHECK(
      run_by("on-path.sh; eslint src/a.js; python -m a.b; git add a/b; \"$X\" a/b; for f in a/*; do :; done").empty());
}

TEST_CASE("commands are found in JSON, YAML and TOML") {
  const auto under = [](std::string_view text) { return shown(scripts_under_keys(text, "command args run")); };
  CHECK(under(R"({"type": "command", "command" : "\"$D\"/a b/c", "x": "d/e",})") == "$/a");
  CHECK(
      under(
          "{\"command\":\n[\"node\", // it's\n \"a.js\"],\n // \"command\": \"b/c\"\n\"args\": [\"-d\", \"x/db\"]}") ==
      "a.js");
  CHECK(under("- run: |\r\n    a/b\r\n\r\n    sh c\r\n  glob: d/e\r\n# run: f/g\r\n- run: h/i # j\r\n") == "a/b c h/i");
  CHECK(under("args:\n- 'a/b'\n- c/d\n- e.py\nother: f.py") == "a/b e.py");
  CHECK(under("run = '''\na/b\nc/d\n'''\nrerun = 'e/f'") == "a/b c/d");
}

TEST_CASE("a rebase runs a program for an exec line or a strategy of its own") {
  const auto runs = [](const char* name, const char* text) {
    const std::string path = std::string(".git/worktrees/w/") + name;
    return steers_rebase(path) && why_rebase_runs_program(path, text);
  };
  CHECK(runs("rebase-merge/git-rebase-todo", "pick 1 a\n \texec\tmake"));
  CHECK(runs("sequencer/todo", "x make\r\n"));
  CHECK(runs("sequencer/opts", "[options]\nstrategy = mine"));
  CHECK_FALSE(runs("rebase-merge/git-rebase-todo", "pick 1 exec make\n# x, exec <command>\n"));
  CHECK_FALSE(runs("rebase-merge/done", "exec make"));
  CHECK_FALSE(runs("rebase-merge/strategy", "ort\n"));
}

TEST_CASE("the readers of settings come to an end on any text") {
  const auto piece =
      rc::gen::element<std::string>("run", ":", "=", "\"", "'", "'''", "[", "]", ",", "\n", " ", "- ", "\\", "$", "(",
                                    ")", "`", "{", "<<", "#", "a/b", "sh -c ", "|", "\r");
  CHECK(rc::check([&] {
    std::string text;
    for (const std::string& each : *rc::gen::container<std::vector<std::string>>(piece)) text += each;
    for (const auto& scripts : {scripts_run_by(text), scripts_under_keys(text, "run")}) {
      for (const std::string& script : scripts) RC_ASSERT(!script.empty() && script.back() != kUnknownText);
    }
    for (const ConfigEntry& entry : parse_config(text)) RC_ASSERT(!entry.key.empty());
  }));
}

}  // namespace
}  // namespace stage::stager
