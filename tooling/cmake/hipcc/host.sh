#!/bin/sh
# hipcc for the host platform: the C++ compiler, with our headers in place of HIP's.
# Its rewriter is @DIGEST@. A new one changes this file, so that everything is built again.
previous=
for word do
  case $previous,$word in
    *,-lamdhip64) exec @REWRITER@ @COMPILER@ "$@" ;; # which drops it
    -o,* | *.o | *.a | *,-o | *,-[lL]?* | *,-Wl,* | *,-pthread) previous=$word ;; # only linking
    *) exec @REWRITER@ @COMPILER@ "$@" ;;
  esac
done
exec @COMPILER@ "$@"
