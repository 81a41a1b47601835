// Test harnesses keep handles of modules that they never load. So the types exist, though no module
// can: out_of_scope.h stops any call that would make one.
#pragma once

typedef struct ihipModule_t* hipModule_t;
typedef struct ihipModuleSymbol_t* hipFunction_t;

static inline hipError_t hipModuleUnload(hipModule_t module) {
  (void)module;
  return hipErrorInvalidHandle;
}
