// The parts of HIP that the host and nvidia platforms leave out. A name that leads into one stops
// the compiler at the user's line, with the reason.
#pragma once

// clang-format off
#define HIP_NO_TEXTURES _Pragma("GCC error \"textures, surfaces and arrays are out of scope for rocmtest's HIP headers; build for amd\"")
#define HIP_NO_MODULES _Pragma("GCC error \"modules and run-time compilation are out of scope for rocmtest's HIP headers; build for amd\"")
#define HIP_NO_GRAPHS _Pragma("GCC error \"graphs and stream capture are out of scope for rocmtest's HIP headers; build for amd\"")
#define HIP_NO_IPC _Pragma("GCC error \"IPC and graphics interoperation are out of scope for rocmtest's HIP headers; build for amd\"")
// clang-format on

#define hipArray HIP_NO_TEXTURES hipArray
#define hipArray_t HIP_NO_TEXTURES hipArray_t
#define hipArray_const_t HIP_NO_TEXTURES hipArray_const_t
#define hipMipmappedArray_t HIP_NO_TEXTURES hipMipmappedArray_t
#define hipTextureObject_t HIP_NO_TEXTURES hipTextureObject_t
#define hipSurfaceObject_t HIP_NO_TEXTURES hipSurfaceObject_t
#define hipTextureDesc HIP_NO_TEXTURES hipTextureDesc
#define hipResourceDesc HIP_NO_TEXTURES hipResourceDesc
#define hipResourceViewDesc HIP_NO_TEXTURES hipResourceViewDesc
#define hipChannelFormatDesc HIP_NO_TEXTURES hipChannelFormatDesc
#define hipCreateChannelDesc HIP_NO_TEXTURES hipCreateChannelDesc
#define hipMallocArray HIP_NO_TEXTURES hipMallocArray
#define hipMalloc3DArray HIP_NO_TEXTURES hipMalloc3DArray
#define hipCreateTextureObject HIP_NO_TEXTURES hipCreateTextureObject
#define hipCreateSurfaceObject HIP_NO_TEXTURES hipCreateSurfaceObject
#define hipBindTexture HIP_NO_TEXTURES hipBindTexture
#define hipBindTexture2D HIP_NO_TEXTURES hipBindTexture2D
#define hipBindTextureToArray HIP_NO_TEXTURES hipBindTextureToArray
#define hipReadModeElementType HIP_NO_TEXTURES hipReadModeElementType
#define hipReadModeNormalizedFloat HIP_NO_TEXTURES hipReadModeNormalizedFloat
#define hipTextureType1D HIP_NO_TEXTURES hipTextureType1D
#define hipTextureType2D HIP_NO_TEXTURES hipTextureType2D
#define hipTextureType3D HIP_NO_TEXTURES hipTextureType3D
#ifndef __HIP_PLATFORM_NVIDIA__  // where this is CUDA's own
#define textureReference HIP_NO_TEXTURES textureReference
#endif

#define hiprtcProgram HIP_NO_MODULES hiprtcProgram
#define hiprtcResult HIP_NO_MODULES hiprtcResult
#define hiprtcCreateProgram HIP_NO_MODULES hiprtcCreateProgram
#define hiprtcVersion HIP_NO_MODULES hiprtcVersion
#define hipModuleLoadDataEx HIP_NO_MODULES hipModuleLoadDataEx
#define hipModuleLoad HIP_NO_MODULES hipModuleLoad
#define hipModuleLoadData HIP_NO_MODULES hipModuleLoadData
#define hipModuleGetFunction HIP_NO_MODULES hipModuleGetFunction
#define hipModuleLaunchKernel HIP_NO_MODULES hipModuleLaunchKernel

#define hipGraph_t HIP_NO_GRAPHS hipGraph_t
#define hipGraphExec_t HIP_NO_GRAPHS hipGraphExec_t
#define hipGraphNode_t HIP_NO_GRAPHS hipGraphNode_t
#define hipGraphCreate HIP_NO_GRAPHS hipGraphCreate
#define hipGraphLaunch HIP_NO_GRAPHS hipGraphLaunch
#define hipStreamBeginCapture HIP_NO_GRAPHS hipStreamBeginCapture
#define hipStreamEndCapture HIP_NO_GRAPHS hipStreamEndCapture
#define hipStreamIsCapturing HIP_NO_GRAPHS hipStreamIsCapturing
#define hipStreamCaptureStatus HIP_NO_GRAPHS hipStreamCaptureStatus
#define hipStreamCaptureMode HIP_NO_GRAPHS hipStreamCaptureMode

#define hipIpcMemHandle_t HIP_NO_IPC hipIpcMemHandle_t
#define hipIpcEventHandle_t HIP_NO_IPC hipIpcEventHandle_t
#define hipIpcGetMemHandle HIP_NO_IPC hipIpcGetMemHandle
#define hipIpcOpenMemHandle HIP_NO_IPC hipIpcOpenMemHandle
#define hipIpcCloseMemHandle HIP_NO_IPC hipIpcCloseMemHandle
#define hipEventInterprocess HIP_NO_IPC hipEventInterprocess
#define hipExternalMemory_t HIP_NO_IPC hipExternalMemory_t
#define hipExternalSemaphore_t HIP_NO_IPC hipExternalSemaphore_t
#define hipGraphicsResource_t HIP_NO_IPC hipGraphicsResource_t
