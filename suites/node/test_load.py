"""The sustained load, which only a run with --load-minutes has."""

from rocmtest.plugin.native import NativeTests

load = NativeTests("load")
