#!/bin/sh
# hipcc for the amd platform: ROCm's own.
standard= linking=yes
for word do
  case $word in
    *.cpp | *.cc | *.cxx | *.hip | *.cu) standard=-std=c++17 ;;
    -c | -S | -E | -M | -MM | -fsyntax-only | --genco | --*version) linking= ;;
  esac
done
[ -z "$linking" ] || set -- "$@" @LINKING@
exec @COMPILER@ $standard "$@"
