# From the tarball of "make dist": rpmbuild -tb zarrfs-VERSION.tar.gz
# On RHEL 9, some of the libraries are in CodeReady Builder and EPEL.

Name:           zarrfs
Version:        0.3.0
Release:        1%{?dist}
Summary:        Mount a Zarr store as netCDF and Zarr files
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make bzip2-devel libaec-devel
BuildRequires:  pkgconfig(fuse3) pkgconfig(glib-2.0) pkgconfig(libcurl) pkgconfig(libcjson)
BuildRequires:  pkgconfig(openssl) pkgconfig(proj) pkgconfig(libtiff-4) libgeotiff-devel
BuildRequires:  pkgconfig(blosc) pkgconfig(libzstd) pkgconfig(libdeflate) pkgconfig(liblz4)
BuildRequires:  pkgconfig(liblzma) pkgconfig(libmemcached) pkgconfig(libsystemd) pkgconfig(cmocka)
BuildRequires:  pkgconfig(zlib) pkgconfig(yaml-0.1) snappy-devel udunits2-devel eccodes-devel
Requires:       fuse3
Recommends:     proj libgeotiff chealpix

%description
zarrfs shows a Zarr store in a cloud bucket, on a web server or on disk as
local files that CDO, NCO, Panoply and Fortran programs read unmodified.

%prep
%autosetup

%build
%configure --with-eccodes --with-memcached --with-systemd --docdir=%{_docdir}/%{name}
%make_build

%install
%make_install
install -D -m 644 -t %{buildroot}%{_prefix}/lib/systemd/system contrib/cluster/zarrfs@.service

%check
%make_build check

%files
%license LICENSE
%{_bindir}/zarrfs
%{_bindir}/zarrfs-grib
%{_mandir}/man1/zarrfs.1*
%{_docdir}/%{name}
%{_datadir}/bash-completion/completions/zarrfs
%{_datadir}/zsh/site-functions/_zarrfs
%{_prefix}/lib/systemd/system/zarrfs@.service
