# The C++ tests and the benchmark's C++ worker.

add_executable(naught_bench EXCLUDE_FROM_ALL  bench/native.cpp)
target_link_libraries(naught_bench PRIVATE naught OpenMP::OpenMP_CXX)

find_package(GTest QUIET)
if(GTest_FOUND)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/cpp/*.cpp)
  add_executable(naught_tests EXCLUDE_FROM_ALL ${test_sources})
  target_include_directories(naught_tests PRIVATE src)
  target_compile_options(naught_tests PRIVATE -O0)
  target_compile_definitions(naught_tests PRIVATE NAUGHT_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
  target_link_libraries(naught_tests PRIVATE naught GTest::gtest_main)
endif()

if(TARGET naught_cuda)
  add_executable(naught_compile_kernels EXCLUDE_FROM_ALL  tests/devices/compile_kernels.cpp
    src/backends/cuda/compiler.cpp)
  naught_internal_target(naught_compile_kernels)
  target_link_libraries(naught_compile_kernels PRIVATE CUDA::nvrtc OpenMP::OpenMP_CXX)
endif()
