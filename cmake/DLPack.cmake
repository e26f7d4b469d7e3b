# Puts the DLPack header alone in ${deps_dir}, so that programs get none of its neighbours on their
# include path.
set(deps_dir ${PROJECT_BINARY_DIR}/deps)
set(dlpack_header ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h)

file(READ ${dlpack_header} dlpack_text)
if(dlpack_text MATCHES "#define DLPACK_MAJOR_VERSION")
  configure_file(${dlpack_header} ${deps_dir}/dlpack/dlpack.h COPYONLY)
else()
  configure_file(cmake/old_dlpack.h.in ${deps_dir}/dlpack/dlpack.h @ONLY)
endif()
