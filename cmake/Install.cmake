if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  # A wheel cannot hold symbolic links, so it gets the one file, under its SONAME.
  install(PROGRAMS $<TARGET_FILE:cullkit> DESTINATION cullkit COMPONENT wheel EXCLUDE_FROM_ALL
          RENAME $<TARGET_SONAME_FILE_NAME:cullkit>)
  install(FILES ${CULLKIT_NOTICES} DESTINATION cullkit COMPONENT wheel EXCLUDE_FROM_ALL)
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# DLPack has no pkg-config file, so the header that we built with goes into a private folder.
set(private_include_dir ${CMAKE_INSTALL_INCLUDEDIR}/cullkit/deps)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cullkit)

install(TARGETS cullkit EXPORT cullkit
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${private_include_dir})
install(DIRECTORY include/cullkit/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/cullkit)
install(FILES ${deps_dir}/dlpack/dlpack.h DESTINATION ${private_include_dir}/dlpack)
install(FILES ${CULLKIT_NOTICES} LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)

install(EXPORT cullkit NAMESPACE cullkit:: FILE cullkit-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(cullkit-config-version.cmake
  VERSION ${CULLKIT_VERSION} COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cullkit-config-version.cmake DESTINATION ${package_dir})

# Paths relative to the .pc file let an installed prefix be moved.
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(pkgconfig/cullkit.pc.in cullkit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cullkit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
