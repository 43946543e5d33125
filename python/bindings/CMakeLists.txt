find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_C NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_C PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(_C PRIVATE NAUGHT_VERSION="${PROJECT_VERSION}")
target_compile_options(_C PRIVATE -fno-plt)
target_link_libraries(_C PRIVATE naught fmt::fmt)

install(TARGETS _C naught ${NAUGHT_BACKENDS} DESTINATION naught COMPONENT python)
