# Every C++ dependency comes from the system.

function(naught_missing what package)
  message(FATAL_ERROR "naught needs ${what}. On Debian or Ubuntu: sudo apt-get install ${package}")
endfunction()

# Adds a library to NAUGHT_DEPENDENCY_INCLUDES and NAUGHT_DEPENDENCY_LIBRARIES. Several of them
# have no CMake package on Debian, or one that needs further packages.
function(naught_find name package)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "HEADER;LIBRARY" "FOLDERS")
  if(arg_HEADER)
    find_path(${name}_INCLUDE ${arg_HEADER} PATH_SUFFIXES ${arg_FOLDERS})
    list(APPEND NAUGHT_DEPENDENCY_INCLUDES ${${name}_INCLUDE})
  endif()
  if(arg_LIBRARY)
    find_library(${name}_LIBRARY ${arg_LIBRARY} PATH_SUFFIXES ${arg_FOLDERS})
    list(APPEND NAUGHT_DEPENDENCY_LIBRARIES ${${name}_LIBRARY})
  endif()
  if((arg_HEADER AND NOT ${name}_INCLUDE) OR (arg_LIBRARY AND NOT ${name}_LIBRARY))
    naught_missing(${name} ${package})
  endif()
  return(PROPAGATE NAUGHT_DEPENDENCY_INCLUDES NAUGHT_DEPENDENCY_LIBRARIES)
endfunction()

find_package(OpenMP REQUIRED)
find_package(fmt 9 QUIET)
if(NOT fmt_FOUND)
  naught_missing(fmt libfmt-dev)
endif()

naught_find(Highway libhwy-dev HEADER hwy/highway.h LIBRARY hwy)
naught_find(VQSort libhwy-dev LIBRARY hwy_contrib)
naught_find(SLEEF libsleef-dev LIBRARY sleef)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  naught_find(Xbyak libxbyak-dev HEADER xbyak/xbyak.h)
endif()
naught_find(oneDNN libdnnl-dev HEADER dnnl.h LIBRARY dnnl)
naught_find(KissFFT libkissfft-dev HEADER kissfft/kissfft.hh)
naught_find(Json nlohmann-json3-dev HEADER nlohmann/json.hpp)
naught_find(zlib zlib1g-dev HEADER zlib.h LIBRARY z)
# The pthread build would start threads when it is loaded; the OpenMP build can be told not to.
naught_find(OpenBLAS libopenblas-openmp-dev HEADER cblas.h LIBRARY openblas
  FOLDERS openblas-openmp openblas)
# Only the declarations: OpenBLAS has the routines.
naught_find(LAPACK liblapacke-dev HEADER lapack.h)
