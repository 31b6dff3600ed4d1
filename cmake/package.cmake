# The targets `package` (a .deb) and `package_source` (a .tar.gz).
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The weft project" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_VENDOR weft)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "weft simulates collectives and training steps on GPU fabrics, and sets each
result beside its closed form. This package holds the program, the C library
and its header.")

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME weft-${PROJECT_VERSION})
# The patterns match whole paths, so they are tied to the checkout, whatever its parents are called.
string(REGEX REPLACE "([][+.*?()^$|\\\\])" "\\\\\\1" source_pattern ${PROJECT_SOURCE_DIR})
string(REGEX REPLACE "([][+.*?()^$|\\\\])" "\\\\\\1" binary_pattern ${PROJECT_BINARY_DIR})
set(CPACK_SOURCE_IGNORE_FILES "^${source_pattern}/(\\.git|\\.cache|build[^/]*)(/|$)"
    "^${binary_pattern}(/|$)")

include(CPack)
