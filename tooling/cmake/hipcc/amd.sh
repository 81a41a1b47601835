#!/bin/sh
# hipcc for the amd platform.
standard=
for word do
  case $word in *.cpp | *.cc | *.cxx | *.hip | *.cu) standard=-std=c++17 ;; esac
done
# Left to itself, hipcc chooses NVIDIA wherever nvcc is installed.
export HIP_PLATFORM=amd
exec @COMPILER@ $standard "$@"
