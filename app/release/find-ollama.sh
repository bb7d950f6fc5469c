#!/usr/bin/env bash
# Prints the path of an Ollama binary: the installed one, or else conda-forge's
# CPU build, which micromamba puts in the cache. Fails where there is neither.
set -euo pipefail

command -v ollama && exit

prefix=${CACHE:-$HOME/.cache/picoclaw-lite}/ollama
if [[ ! -x $prefix/bin/ollama ]]; then
  command -v micromamba >/dev/null
  echo "Installing Ollama into $prefix" >&2
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge 'ollama=*=cpu*' >&2
fi
echo "$prefix/bin/ollama"
