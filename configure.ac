AC_PREREQ([2.69])
AC_INIT([zarrfs], [0.3.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AM_PROG_AR
AC_PROG_RANLIB
AC_C_BIGENDIAN([AC_MSG_ERROR([zarrfs needs a little-endian machine])])
AC_CHECK_SIZEOF([size_t])
AS_IF([test "$ac_cv_sizeof_size_t" != 8], [AC_MSG_ERROR([zarrfs needs a 64-bit machine])])

dnl The versions are those of RHEL 9, and the macros keep newer calls out.
PKG_CHECK_MODULES([DEPS], [fuse3 >= 3.10 glib-2.0 >= 2.68 libcurl >= 7.76 openssl >= 1.1.1
                           blosc >= 1.16 libzstd libcjson libdeflate liblz4 liblzma zlib yaml-0.1
                           libtiff-4 >= 4.1])
AC_DEFINE([GLIB_VERSION_MIN_REQUIRED], [GLIB_VERSION_2_68], [The oldest GLib supported.])
AC_DEFINE([GLIB_VERSION_MAX_ALLOWED], [GLIB_VERSION_2_68], [The newest GLib calls allowed.])
PKG_CHECK_EXISTS([fuse3 >= 3.12], [fuse_api=312], [fuse_api=35])
AC_DEFINE_UNQUOTED([FUSE_USE_VERSION], [$fuse_api], [The libfuse API in use.])
AC_SEARCH_LIBS([ilogb], [m])
dnl PROJ is loaded on demand, so only its header is used. src/cf/geo/proj.c knows these versions' files.
PKG_CHECK_MODULES([PROJ], [proj >= 8 proj < 10], [DEPS_CFLAGS="$DEPS_CFLAGS $PROJ_CFLAGS"])
dnl So is libgeotiff, which would bring PROJ with it. Its headers have a folder of their own.
AC_CHECK_HEADER([geotiff.h], [], [DEPS_CFLAGS="$DEPS_CFLAGS -isystem /usr/include/geotiff -isystem /usr/include/libgeotiff"])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([BZ2_bzBuffToBuffDecompress], [bz2], [], [AC_MSG_ERROR([libbz2 is missing])])
AC_SEARCH_LIBS([ut_parse], [udunits2], [], [AC_MSG_ERROR([libudunits2 is missing])])
dnl RHEL and Fedora keep its headers in a folder of their own.
AC_CHECK_HEADER([udunits2.h], [], [DEPS_CFLAGS="$DEPS_CFLAGS -isystem /usr/include/udunits2"])
AC_SEARCH_LIBS([snappy_uncompress], [snappy], [], [AC_MSG_ERROR([libsnappy is missing])])
dnl ZF_OPTIONAL(name, MACRO, what it gives, commands that set found=yes and add to DEPS_LIBS)
AC_DEFUN([ZF_OPTIONAL], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out $3 (built in if found)])])
	found=no
	AS_IF([test "$with_$1" != no], [$4])
	AS_IF([test $found = yes],
	      [AC_DEFINE([HAVE_$2], [1], [Whether to build in $3.])
	       features="$features +$1"],
	      [test "$with_$1" = yes], [AC_MSG_ERROR([--with-$1 was given, and its library is missing])],
	      [features="$features -$1"])])

AC_DEFUN([ZF_PACKAGE], [PKG_CHECK_MODULES([$1], [$2],
	[found=yes DEPS_CFLAGS="$DEPS_CFLAGS $$1_CFLAGS" DEPS_LIBS="$DEPS_LIBS $$1_LIBS"], [:])])

ZF_OPTIONAL([memcached], [MEMCACHED], [--cache-pool], [ZF_PACKAGE([MEMCACHED], [libmemcached])])
ZF_OPTIONAL([systemd], [SYSTEMD], [readiness notices], [ZF_PACKAGE([SYSTEMD], [libsystemd])])
ZF_OPTIONAL([zfp], [ZFP], [the zfpy codec],
            [AC_CHECK_HEADER([zfp.h], [AC_SEARCH_LIBS([zfp_decompress], [zfp], [found=yes])])])
ZF_OPTIONAL([aec], [AEC], [the szip filter of HDF5],
            [AC_CHECK_HEADER([szlib.h], [AC_SEARCH_LIBS([SZ_BufftoBuffDecompress], [sz], [found=yes])])])
ZF_OPTIONAL([eccodes], [ECCODES], [zarrfs-grib, which decodes GRIB],
            [AC_CHECK_HEADER([eccodes.h], [AC_CHECK_LIB([eccodes], [codes_get_double], [found=yes])])])
AM_CONDITIONAL([HAVE_ECCODES], [test $found = yes])
PKG_CHECK_MODULES([GLIB], [glib-2.0])
AC_DEFINE_UNQUOTED([FEATURES], ["$features"], [The optional libraries, for --version.])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([tsan-annotations],
              [AS_HELP_STRING([--enable-tsan-annotations], [show GLib's locks to ThreadSanitizer])])
AM_CONDITIONAL([TSAN], [test "$enable_tsan_annotations" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
