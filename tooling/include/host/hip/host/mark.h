// Marks a program as built for the host platform, so that a run never takes it for a GPU's.
#pragma once

// The mark is an ELF note, which survives both stripping and the linker's garbage collection.
__asm__(
    ".pushsection .rocmtest.host,\"a\",%note\n"
    ".balign 4\n"
    ".long 22, 0, 1\n"
    ".asciz \"rocmtest-host-runtime\"\n"
    ".balign 4\n"
    ".popsection");
