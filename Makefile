# make demo | examples | test | test-python | test-packages | bench [GROUP=name] | docs | lint | format | header | clean
# make install [PREFIX=folder] [LIBDIR=lib] [DESTDIR=folder] | dist
# make cross [PARTS="toolchains msvc macos wine aarch64"]
# make sanitize [TOOLS="address,undefined thread valgrind"]

CARGO ?= cargo
CFLAGS ?= -O2
CXXFLAGS ?= -O2
FFLAGS ?= -O2
PREFIX ?= /usr/local
LIBDIR ?= lib

CARGO_TARGET_DIR ?= $(CURDIR)/target
LIB_DIR := $(CARGO_TARGET_DIR)/release
LIBRARY := $(LIB_DIR)/libworldgate.so
ABI := $(shell cat ABI_VERSION)
HEADERS := $(wildcard include/*.h* include/*/* include/*/*/*)
# Fused multiply-add would make floating-point results depend on the processor.
COMMON := -Wall -Wextra -pthread -ffp-contract=off
INCLUDE := -Iinclude -Iinclude/polaris
LINK := -L$(LIB_DIR) -Wl,-rpath,$(LIB_DIR) -lworldgate -lm
# The examples that can run on ranks do so where MPI is present. MPICC=mpicc.mpich chooses
# another, and an empty MPICC none.
MPICC ?= $(shell mpicc -E -include mpi.h -x c /dev/null >/dev/null 2>&1 && echo mpicc)
MPICXX ?= $(subst mpicc,mpicxx,$(MPICC))
ifneq ($(MPICC),)
build/swarm: CC := $(MPICC) -DWITH_MPI
build/boids build/melt build/dam_break build/grains build/tumour: CXX := $(MPICXX) -DWITH_MPI -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX
endif

EXAMPLES := boids melt dam_break grains tumour swarm traffic traffic_legacy queueing market ferries
TRAFFIC := $(wildcard c_examples/traffic/*)

.PHONY: examples demo library test test-python test-packages sanitize repeat soak bench chart docs lint format header clean install dist cross

examples: $(EXAMPLES:%=build/%)

demo: build/traffic
	WORLDGATE_REPLAY=build/replay.html build/traffic
	@echo "Open build/replay.html in a browser to see the cells follow the traffic."

# Cargo knows when the library is stale. Programs load it under its SONAME.
library:
	$(CARGO) build --release --target-dir "$(CARGO_TARGET_DIR)"
ifneq ($(CARGO_BUILD_TARGET),)
	@# Cargo gives a named target a folder of its own.
	@ln -f "$(CARGO_TARGET_DIR)/$(CARGO_BUILD_TARGET)"/release/libworldgate.so "$(LIB_DIR)"
	@ln -f "$(CARGO_TARGET_DIR)/$(CARGO_BUILD_TARGET)"/release/libworldgate.a "$(LIB_DIR)"
endif
	@ln -sf libworldgate.so "$(LIBRARY).$(ABI)"
	@touch "$(LIB_DIR)/built"
	@mkdir -p build

build/traffic: $(TRAFFIC) $(HEADERS) | library
	$(CXX) -std=c++17 $(COMMON) $(CXXFLAGS) -Ic_examples/traffic $(INCLUDE) $(filter %.cpp,$^) -o $@ $(LINK)

build/traffic_legacy: $(TRAFFIC) $(wildcard benches/legacy/*)
	@mkdir -p build
	$(CXX) -std=c++17 $(COMMON) $(CXXFLAGS) -Ic_examples/traffic -Ibenches/legacy -DTRAFFIC_NO_CELLS $(filter %.cpp,$^) -o $@

build/ferries: $(wildcard c_examples/polaris_engine/*) $(HEADERS) | library
	$(CXX) -std=c++17 $(COMMON) $(CXXFLAGS) -Ic_examples/polaris_engine -Iinclude/polaris/execution $(INCLUDE) \
		c_examples/polaris_engine/ferries.cpp -o $@ $(LINK)

build/swarm: $(wildcard c_examples/swarm/*) c_examples/ranks.h $(HEADERS) | library
	$(CC) -std=c11 $(COMMON) $(CFLAGS) $(INCLUDE) $(filter %.c,$^) -o $@ $(LINK)

build/%: c_examples/%.c $(HEADERS) | library
	$(CC) -std=c11 $(COMMON) $(CFLAGS) $(INCLUDE) $< -o $@ $(LINK)

build/%: c_examples/%.cpp $(HEADERS) $(wildcard c_examples/*.h) | library
	$(CXX) -std=c++17 $(COMMON) $(CXXFLAGS) $(INCLUDE) $< -o $@ $(LINK)

build/boids_fortran: $(wildcard bindings/fortran/*.f90 bindings/fortran/*/*) | library
	@scripts/install-packages gfortran
	@mkdir -p build/modules
	gfortran $(COMMON) -frecursive $(FFLAGS) -Jbuild/modules bindings/fortran/worldgate.f90 \
		bindings/fortran/example/flock.f90 bindings/fortran/example/boids.f90 -o $@ $(LINK)

# After `make library` it does not call Cargo, which `sudo` would not find.
install:
	@[ -z "$$(find src build.rs ABI_VERSION Cargo.* -newer "$(LIB_DIR)/built" 2>&1)" ] || $(MAKE) library
	DESTDIR="$(DESTDIR)" packaging/install "$(LIB_DIR)" "$(PREFIX)" "$(LIBDIR)"

VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
DIST = worldgate-$(VERSION)-$(shell uname -m)-linux
dist: library
	rm -rf build/$(DIST)
	DESTDIR= packaging/install "$(LIB_DIR)" build/$(DIST)
	tar -C build --owner=0 --group=0 -czf build/$(DIST).tar.gz $(DIST)

cross:
	scripts/cross $(PARTS)

test:
	@scripts/install-packages g++ clang libclang-rt-dev binutils lammps
	@scripts/install-packages git cmake ninja-build pkg-config gfortran
	@scripts/install-packages chromium
	@scripts/install-packages openmpi-bin libopenmpi-dev mpich libmpich-dev iproute2
	$(CARGO) test
	$(MAKE) test-python

test-python: library
	@scripts/install-packages openmpi-bin
	scripts/python-env --install
	target/python/bin/pytest --quiet --numprocesses auto --dist worksteal

test-packages: test
	$(CARGO) test --test install -- --ignored

ROUNDS ?= 30
repeat: test
	scripts/repeat $(ROUNDS)

SCALE ?= 1
soak: build/soak
	build/soak $(SCALE)

build/soak: $(wildcard c_examples/tests/stress/* c_examples/tests/harness/*) $(HEADERS) | library
	$(CXX) -std=c++17 $(COMMON) -Wno-unused-parameter $(CXXFLAGS) $(INCLUDE) \
		c_examples/tests/stress/soak.cpp -o $@ $(LINK) -ldl

# benches/README.md describes GROUP, ONLY and NETWORK.
bench: library
	@scripts/install-packages python3
	python3 benches/run.py $(GROUP) $(ONLY)

chart:
	@scripts/install-packages python3-matplotlib
	/usr/bin/python3 benches/chart.py

# Any warning fails it: a broken link, a page outside the navigation, or a name with no comment.
docs: target/sphinx/requirements.txt
	@scripts/install-packages doxygen
	@rm -rf build/docs && mkdir -p build/docs
	doxygen docs/site/Doxyfile
	target/sphinx/bin/sphinx-build --quiet --fail-on-warning --fresh-env --jobs auto \
		--conf-dir docs/site --doctree-dir target/sphinx/doctrees . build/docs
	@cp build/docs/README.html build/docs/index.html
	@echo "Open build/docs/index.html in a browser."

target/sphinx/requirements.txt: docs/site/requirements.txt
	@scripts/install-packages python3-venv
	python3 -m venv target/sphinx
	target/sphinx/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@cp $< $@

sanitize:
	scripts/sanitize $(TOOLS)

lint:
	scripts/lint

format:
	scripts/lint --fix

header:
	WORLDGATE_WRITE_HEADER=1 $(CARGO) test --test header the_header_is_current
	WORLDGATE_WRITE_HEADER=1 $(CARGO) test --test fortran the_interfaces_are_current
	WORLDGATE_WRITE_HEADER=1 $(CARGO) test --test abi the_baseline_holds

clean:
	$(CARGO) clean
	rm -rf build
