"""Every HIT test of the tree under test, by the name that HIT gives it."""

from rocmtest.plugin.hit import HitTests

hit_tests = HitTests()
