# cpack reads this for each kind of package.
if(CPACK_GENERATOR STREQUAL "DEB")
  # So that the installation's scripts see the true prefix, and not the folder in which cpack gathers the files.
  set(CPACK_SET_DESTDIR ON)
  set(CPACK_INSTALL_PREFIX /usr)
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake)
endif()
