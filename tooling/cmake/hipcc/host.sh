#!/bin/sh
# hipcc for the host platform: the C++ compiler, with our header in place of HIP's.
standard= previous=
for word do
  shift
  case $previous,$word in
    -o,* | -include,*) set -- "$@" "$word" ;;
    *,-std=c++1[14] | *,--std=c++1[14]) ;; # our header needs C++17
    *.c) set -- "$@" -x c "$word" -x none ;;
    *.hip | *.cu) standard=-std=c++17 && set -- "$@" -x c++ "$word" -x none ;;
    *.cpp | *.cc | *.cxx) standard=-std=c++17 && set -- "$@" "$word" ;;
    *) set -- "$@" "$word" ;;
  esac
  previous=$word
done
exec @COMPILER@ $standard "$@"
