# Two components: the daemon with its settings and manual, and the online_models library.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/freshet)
write_basic_package_version_file(freshet-config-version.cmake COMPATIBILITY SameMajorVersion)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
install(TARGETS online_models EXPORT freshet-targets)
install(EXPORT freshet-targets NAMESPACE freshet:: DESTINATION ${package_folder})
install(DIRECTORY common online_models DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/freshet FILES_MATCHING PATTERN *.hpp)
install(FILES cmake/freshet-config.cmake cmake/library_dependencies.cmake
  ${PROJECT_BINARY_DIR}/freshet-config-version.cmake DESTINATION ${package_folder})

if(NOT FRESHET_DAEMON)
  return()
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME daemon)
install(TARGETS freshet)
install(FILES config/freshet.service DESTINATION lib/systemd/system)
install(FILES config/freshet.json config/kafka.json DESTINATION ${CMAKE_INSTALL_DATADIR}/freshet)
install(DIRECTORY config/prometheus config/grafana DESTINATION ${CMAKE_INSTALL_DATADIR}/freshet)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Freshet maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_DAEMON_PACKAGE_NAME freshet)
set(CPACK_DEBIAN_DAEMON_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_DAEMON_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_DAEMON_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/config/postinst)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libfreshet-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
  "libeigen3-dev, libfmt-dev, nlohmann-json3-dev, libexpected-dev, libcctz-dev, libxxhash-dev")
include(CPack)
