# Sets CULLKIT_VERSION and its major part from the header, where the version is written once.
set(cullkit_header ${CMAKE_CURRENT_LIST_DIR}/../include/cullkit/cullkit.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${cullkit_header})
file(READ ${cullkit_header} cullkit_header_text)
if(NOT cullkit_header_text MATCHES
   "CULL_VERSION_MAJOR = ([0-9]+), CULL_VERSION_MINOR = ([0-9]+), CULL_VERSION_PATCH = ([0-9]+)")
  message(FATAL_ERROR "Expected the three CULL_VERSION_ constants on one line of ${cullkit_header}")
endif()
set(CULLKIT_VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3})
set(CULLKIT_VERSION_MAJOR ${CMAKE_MATCH_1})
