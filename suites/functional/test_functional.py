"""Every functional test: MIOpenDriver's in configs/, and the user's own from config.yml."""

from rocmtest.plugin.extended import ExtendedTests

functional_tests = ExtendedTests("functional")
