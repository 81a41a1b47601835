#!/bin/sh
# hipcc for the nvidia platform: nvcc, with our header in place of HIP's.
language=
for word do
  shift
  case $word in
    *.cpp | *.cc | *.cxx | *.hip) language="-x cu" ;;
    -std=c++1[14] | --std=c++1[14]) continue ;; # our header needs C++17
    --genco) word=-fatbin ;;
    -fgpu-rdc) word=-rdc=true ;;
    -fPIC | -pthread | -fno-* | -W[a-z][a-z]*) word=-Xcompiler=$word ;;
  esac
  set -- "$@" "$word"
done
exec @COMPILER@ -std=c++17 $language "$@"
