#!/bin/sh
# hipcc for the amd platform where ROCm has none: Clang, taking hipcc's arguments.
standard= previous= language=none linking=yes
for word do
  shift
  case $previous,$word in
    -x,*) language=$word && set -- "$@" "$word" ;;
    -o,* | -include,* | -MF,* | -MT,*) set -- "$@" "$word" ;;
    *,-x?*) language=${word#-x} && set -- "$@" "$word" ;;
    *,-c | *,-S | *,-E | *,-M | *,-MM | *,-fsyntax-only | *,--version) linking= && set -- "$@" "$word" ;;
    *,--genco | *,--cuda-device-only | *,--offload-device-only) linking= && set -- "$@" --cuda-device-only ;;
    *,--amdgpu-target=*) set -- "$@" "--offload-arch=${word#*=}" ;;
    *,-use-staticlib | *,-use-sharedlib) ;;
    *,-fgpu-rdc) set -- "$@" "$word" --hip-link ;;
    *,-*) set -- "$@" "$word" ;;
    *.c | *.cpp | *.cc | *.cxx | *.hip | *.cu)
      case $word in *.c) own=c ;; *) own=hip standard=-std=c++17 ;; esac
      if [ "$language" = none ]; then set -- "$@" -x $own "$word" -x none; else set -- "$@" "$word"; fi ;;
    *) set -- "$@" "$word" ;;
  esac
  previous=$word
done
set -f # hipcc's two variables are split into words, but are no patterns
[ -z "$linking" ] || set -- "$@" @LINKING@ $HIPCC_LINK_FLAGS_APPEND
exec @COMPILER@ $standard "$@" $HIPCC_COMPILE_FLAGS_APPEND
