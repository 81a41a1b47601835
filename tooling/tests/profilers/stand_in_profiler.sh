#!/bin/sh
# A stand-in for the tools of rocprofiler-systems and for rocprofv3, installed under each name.
# It measures nothing: it notes how it was called, copies prepared files, and runs the target.
tool=$(basename "$0")
prefix=$(dirname "$(dirname "$0")")
case $1 in
  --version) echo "$tool v9.8.7 (stand-in)" && exit ;;
  --settings) cat "$prefix/settings" && exit ;;
esac
echo "stand-in: $tool $*"

output=$ROCPROFSYS_OUTPUT_PATH rewritten=
while [ $# -gt 0 ] && [ "$1" != -- ]; do
  case $1 in
    -o) rewritten=$2 ;;
    --output-directory) output=$2 ;;
    --fail) exit 1 ;;
    --hide-status) hide=true ;;
    --write-nothing) output= ;;
  esac
  shift
done
[ $# -gt 0 ] || exit 0
shift
[ -z "$rewritten" ] || exec cp "$1" "$rewritten"

"$@"
status=$?
[ -z "$output" ] || cp -R "$prefix/prepared/." "$output"
[ -z "$hide" ] || exit 0
exit $status
