cmake_minimum_required(VERSION 3.25)
project(naught VERSION 0.1.0 LANGUAGES CXX)

option(NAUGHT_PYTHON "Build the Python extension" OFF)
option(NAUGHT_DEVELOPER "Add the targets of the C++ tests and the benchmark" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS src/backends/cpu/*.cpp)
file(GLOB other_sources CONFIGURE_DEPENDS
  src/base/*.cpp src/expr/*.cpp src/device/*.cpp src/backends/*.cpp src/core/*.cpp src/ops/*.cpp
  src/graph/*.cpp src/io/*.cpp)

# Each family's header is read once more, to register its records.
file(GLOB families RELATIVE ${PROJECT_SOURCE_DIR}/include/naught/ops CONFIGURE_DEPENDS
  include/naught/ops/*.h)
foreach(family ${families})
  set(records ${PROJECT_BINARY_DIR}/generated/records/${family}.cpp)
  file(CONFIGURE OUTPUT ${records} @ONLY
    CONTENT "#include \"ops/record.h\"\n\n#include \"naught/ops/@family@\"\n")
  list(APPEND other_sources ${records})
endforeach()

add_library(naught SHARED ${cpu_sources} ${other_sources})
add_library(naught::naught ALIAS naught)
target_compile_features(naught PUBLIC cxx_std_20)
target_include_directories(naught
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
target_include_directories(naught SYSTEM PRIVATE ${NAUGHT_DEPENDENCY_INCLUDES})
target_link_libraries(naught PRIVATE fmt::fmt OpenMP::OpenMP_CXX
  ${NAUGHT_DEPENDENCY_LIBRARIES} ${CMAKE_DL_LIBS})
target_compile_options(naught PRIVATE -fno-semantic-interposition -fno-plt)
target_link_options(naught PRIVATE -Wl,-Bsymbolic-functions)

# Results follow IEEE 754 and integers wrap. The compiler may only assume that nobody reads errno
# or the floating-point flags, which is what lets it vectorise.
set_source_files_properties(${cpu_sources} PROPERTIES
  COMPILE_OPTIONS "-O3;-fwrapv;-fno-math-errno;-fno-trapping-math;-ffp-contract=off;-fno-strict-aliasing"
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|(HWY_AVX3-1))")

include(cmake/accelerators.cmake)
include(cmake/install.cmake)
if(NAUGHT_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(NAUGHT_DEVELOPER)
  include(cmake/developer.cmake)
endif()
