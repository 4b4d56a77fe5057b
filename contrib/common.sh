# shellcheck shell=bash
# Shared by the scripts that install and build. Source it; it leaves you in the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs those of the named Debian packages that are missing.
install_packages() {
	local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)

	for package; do
		dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	((EUID == 0)) || as_root=(sudo "${as_root[@]}")
	echo "Installing ${missing[*]}"
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_packages() {
	install_packages gcc libc6-dev make autoconf automake pkg-config fuse3 ca-certificates \
		libfuse3-dev libglib2.0-dev libcurl4-openssl-dev libcjson-dev libblosc-dev \
		libzstd-dev libdeflate-dev liblz4-dev libbz2-dev liblzma-dev libzfp-dev \
		zlib1g-dev libyaml-dev libsnappy-dev libudunits2-dev libeccodes-dev \
		libmemcached-dev libsasl2-dev libssl-dev libsystemd-dev libproj-dev libaec-dev \
		libtiff-dev libgeotiff-dev "$@"
}

# Makes a conda-forge environment in a folder, unless it holds these packages already.
# Fails if there is no conda to make it with.
install_environment() {
	local folder=$PWD/$1 conda

	shift
	[[ -f $folder/packages && $(<"$folder/packages") == "$*" ]] && return
	conda=$(type -P micromamba mamba conda | head -n 1) || true
	[[ $conda ]] || return 1
	echo "Installing $* from conda-forge"
	rm -rf "$folder"
	"$conda" create -y -q -p "$folder" --override-channels -c conda-forge "$@" >/dev/null &&
		echo "$*" >"$folder/packages"
}

install_test_environment() {
	install_environment build/conda python=3.13 'zarr>=3' xarray dask-core distributed netcdf4 \
		h5netcdf h5py scipy cftime pytest pytest-xdist botocore minio-server netcdf-java \
		kerchunk fastparquet pyarrow 'pandas<3' python-eccodes cfgrib tifffile imagecodecs \
		rioxarray healpy
}

# Installs a package from npm in a folder of this name in build, unless it is there.
install_node_package() {
	[[ -d build/$1/node_modules ]] ||
		npm install --silent --no-audit --no-fund --ignore-scripts --prefix "build/$1" "$2"
}

install_icechunk() {
	install_node_package icechunk @earthmover/icechunk@2
}

# Builds in a folder. Further arguments go to configure.
build() {
	local folder=$1 source=$PWD

	shift
	[[ -x configure ]] || autoreconf --install 2>/dev/null
	mkdir -p "$folder"
	if [[ ! -f $folder/Makefile || $(cat "$folder/arguments" 2>/dev/null) != "$*" ]]; then
		(cd "$folder" && "$source/configure" -q "$@" && make -s clean >/dev/null)
		echo "$*" >"$folder/arguments"
	fi
	echo "Building in $folder"
	make -s -C "$folder" -j "$(nproc)" >/dev/null
}
