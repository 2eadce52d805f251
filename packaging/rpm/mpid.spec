%global home %{_libdir}/mpid

# No other package may take ours for the provider of libmpi.so.40.
%global __provides_exclude_from ^%{home}/.*$
%global __requires_exclude ^libmpi.*$
%global _build_id_links alldebug

Name:           mpid
Version:        0.1.0
Release:        1%{?dist}
Summary:        Daemon that runs MPI jobs on a node or a cluster
Group:          System Environment/Daemons
License:        BSD-3-Clause
Packager:       The mpid project <mpid@example.org>
Source0:        mpid-%{version}.tar.gz

BuildRequires:  boost-devel >= 1.81
BuildRequires:  cli11-devel cmake fmt-devel gcc-c++ gcc-gfortran hwloc-devel json-devel libstdc++-static ninja-build
BuildRequires:  openssl-devel protobuf-compiler protobuf-lite-devel python3 spdlog-devel systemd-devel
BuildRequires:  elfutils-devel elfutils-libelf-devel pam-devel pmix-devel rdma-core-devel systemd-rpm-macros
BuildRequires:  libfabric-devel tomlplusplus-devel valgrind-devel
Requires:       mpid-client%{?_isa} = %{version}-%{release}
Requires:       pam
%{?systemd_requires}

%description
mpid is an implementation of the Message Passing Interface in which every job
either finishes or says why not, and leaves nothing behind.

This package has the daemon, which runs each job in a systemd scope. It serves
one node as installed, and joins a cluster once it has a node list and a key.

%package client
Summary:        Commands that start and manage MPI jobs
Group:          Applications/System
Requires:       mpid-runtime%{?_isa} = %{version}-%{release}
# These two are loaded only when they are needed, so rpm cannot see them.
Requires:       libhwloc.so.15()(64bit) libssl.so.3()(64bit)
Recommends:     environment(modules)
Suggests:       pmix

%description client
mpictl, mpirun and the job supervisor, which run jobs on one machine without a
service, and the environment module.

%package runtime
Summary:        MPI libraries of mpid
Group:          System Environment/Libraries
Recommends:     libfabric
Recommends:     libibverbs

%description runtime
The library of the MPI 5.0 standard ABI, and those that serve programs built
for other implementations.

%package devel
Summary:        Headers and compiler wrappers of mpid
Group:          Development/Libraries
Requires:       mpid-runtime%{?_isa} = %{version}-%{release}
Requires:       gcc
Recommends:     mpid-client

%description devel
What it takes to build MPI programs for mpid.

%prep
%setup -q

%build
%cmake -G Ninja -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX=%{home} -DCMAKE_INSTALL_LIBDIR=lib
%cmake_build

%install
# Where rpm makes a debuginfo package, it does the stripping.
%cmake_install %{!?_enable_debug_packages:--strip}
install -D -m 644 packaging/rpm/mpid.pam %{buildroot}%{_sysconfdir}/pam.d/mpid
UNIT_DIR=%{_unitdir} PKGCONFIG_DIR=%{_libdir}/pkgconfig packaging/lay-out %{buildroot} %{home} .
find %{buildroot}%{home}/lib -type f -name '*.so*' -exec chmod 755 {} +
# Here the module tells programs where the library is.
sed -i 's| -Wl,-rpath,[^ ]*||' %{buildroot}%{_libdir}/pkgconfig/mpid.pc
sed -i 's|^/etc/|%%config(noreplace) &|' daemon.list
find %{buildroot}%{home} -type d -printf '%%%%dir %{home}/%%P\n' >>libs.list
mkdir -p %{buildroot}%{_datadir}/modulefiles/mpi
sed 's|@HOME@|%{home}|; s|@ARCH@|%{_arch}|' packaging/rpm/module.in >%{buildroot}%{_datadir}/modulefiles/mpi/mpid-%{_arch}

# The system's presets decide whether the units are enabled.
%post
%systemd_post mpid.socket mpid.service
if [ -d /run/systemd/system ]; then
    systemd-tmpfiles --create mpid.conf || :
    systemctl kill --kill-who=main --signal=HUP systemd-logind.service 2>/dev/null || :
fi

# Removal ends the jobs: first while the daemon can sweep up after them, and then any that slipped in meanwhile.
%preun
%systemd_preun mpid.slice
%systemd_preun mpid.socket mpid.service mpid.slice

# The socket stays open through an upgrade, and the slice is never restarted.
%postun
%systemd_postun_with_restart mpid.service

%post runtime -p /sbin/ldconfig

%postun runtime -p /sbin/ldconfig

%files -f daemon.list
%dir %{_sysconfdir}/mpid

%files client -f client.list
%doc README.md CHANGELOG.md docs/*.md docs/*.svg docs/*.png
%{_datadir}/modulefiles/mpi/mpid-%{_arch}

%files runtime -f libs.list
%license LICENSE

%files devel -f devel.list

%changelog
* Fri Dec 25 2026 The mpid project <mpid@example.org> - 0.1.0-1
- Package the daemon, the client, the libraries and the development files.
