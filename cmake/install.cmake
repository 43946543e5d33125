include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/naught)
install(TARGETS naught EXPORT naught COMPONENT cpp)
if(NAUGHT_BACKENDS)
  install(TARGETS ${NAUGHT_BACKENDS} DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT cpp)
endif()
install(DIRECTORY include/naught TYPE INCLUDE COMPONENT cpp)
install(EXPORT naught NAMESPACE naught:: FILE naught-config.cmake DESTINATION ${package_dir}
  COMPONENT cpp)
write_basic_package_version_file(naught-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/naught-config-version.cmake DESTINATION ${package_dir}
  COMPONENT cpp)
