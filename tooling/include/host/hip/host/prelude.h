// Our hipcc includes this before every source.
#pragma once

#ifndef __ASSEMBLER__
#include "mark.h"
#endif
