#pragma once

#include <map>
#include <string>

#include "stager/run/keyed_file.h"

// The answers to agents' first-run questions that were given inside stages. They are kept in the state directory, where
// no command can reach them, and never go to the real home.
namespace stage::run {

// By the file in which the agent keeps them.
using Answers = std::map<std::string, KeyValues>;

Answers read_answers(const std::string& state_directory);
// An empty value forgets a key, and a list adds to the one that is remembered.
void remember_answers(const std::string& state_directory, const Answers& changes);

}  // namespace stage::run
