package:
  name: zarrfs
  version: 0.3.0

source:
  - path: ../../..
  - git: https://github.com/DaveGamble/cJSON.git # conda-forge has no package of it
    tag: v1.7.18
    target_directory: cjson

build:
  number: 0
  skip: not linux
  script:
    - cmake -S cjson -B cjson/build -DCMAKE_INSTALL_PREFIX=$SRC_DIR/local -DCMAKE_INSTALL_LIBDIR=lib
      -DBUILD_SHARED_LIBS=OFF -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DENABLE_CJSON_TEST=OFF
      -DENABLE_CUSTOM_COMPILER_FLAGS=OFF -DCMAKE_POLICY_VERSION_MINIMUM=3.5
    - cmake --build cjson/build --target install
    - autoreconf --install
    - PKG_CONFIG_PATH=$SRC_DIR/local/lib/pkgconfig:$PKG_CONFIG_PATH ./configure --prefix=$PREFIX
      --with-aec --with-eccodes --with-memcached --with-zfp --without-systemd
    - make -j$CPU_COUNT install

requirements:
  build:
    - ${{ compiler('c') }}
    - autoconf
    - automake
    - cmake
    - make
    - pkg-config
  host:
    - blosc
    - bzip2
    - eccodes
    - geotiff
    - glib
    - libcurl
    - openssl
    - libdeflate
    - libfuse3
    - liblzma-devel
    - libmemcached
    - libtiff
    - lz4-c
    - proj
    - snappy
    - udunits2
    - yaml
    - zfp
    - libaec
    - zlib
    - zstd
  run:
    - eccodes
    - geotiff
    - proj
    - udunits2

tests:
  - script: zarrfs --version

about:
  summary: Mount a Zarr store or an archive of files as one netCDF file
  license: MIT
  license_file:
    - LICENSE
    - cjson/LICENSE
