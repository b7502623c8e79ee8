# make demo | examples | test | bench [GROUP=name] | lint | format | header | clean

CARGO ?= cargo
CFLAGS ?= -O2
CXXFLAGS ?= -O2

LIB_DIR := $(CURDIR)/target/release
LIBRARY := $(LIB_DIR)/libworldgate.so
HEADERS := $(wildcard include/*.h* include/*/*)
# Fused multiply-add would make floating-point results depend on the processor.
COMMON := -Wall -Wextra -pthread -ffp-contract=off
INCLUDE := -Iinclude -Iinclude/polaris
LINK := -L$(LIB_DIR) -Wl,-rpath,$(LIB_DIR) -lworldgate -lm

EXAMPLES := boids melt swarm traffic traffic_legacy queueing
TRAFFIC := $(wildcard c_examples/traffic/*)

.PHONY: examples demo library test bench lint format header clean

examples: $(EXAMPLES:%=build/%)

demo: build/traffic
	build/traffic

# Cargo knows when the library is stale. Programs load it under its SONAME.
library:
	$(CARGO) build --release
	@ln -sf libworldgate.so $(LIBRARY).0
	@mkdir -p build

build/traffic: $(TRAFFIC) $(HEADERS) | library
	$(CXX) -std=c++17 $(COMMON) $(CXXFLAGS) -Ic_examples/traffic $(INCLUDE) $(filter %.cpp,$^) -o $@ $(LINK)

build/traffic_legacy: $(TRAFFIC) $(wildcard benches/legacy/*)
	@mkdir -p build
	$(CXX) -std=c++17 $(COMMON) $(CXXFLAGS) -Ic_examples/traffic -Ibenches/legacy -DTRAFFIC_NO_CELLS $(filter %.cpp,$^) -o $@

build/swarm: $(wildcard c_examples/swarm/*) $(HEADERS) | library
	$(CC) -std=c11 $(COMMON) $(CFLAGS) $(INCLUDE) $(filter %.c,$^) -o $@ $(LINK)

build/%: c_examples/%.c $(HEADERS) | library
	$(CC) -std=c11 $(COMMON) $(CFLAGS) $(INCLUDE) $< -o $@ $(LINK)

build/%: c_examples/%.cpp $(HEADERS) $(wildcard c_examples/*.h) | library
	$(CXX) -std=c++17 $(COMMON) $(CXXFLAGS) $(INCLUDE) $< -o $@ $(LINK)

test:
	@scripts/install-packages g++ clang libclang-rt-dev binutils lammps
	$(CARGO) test

# benches/README.md describes GROUP, ONLY and NETWORK.
bench: library
	@scripts/install-packages python3
	python3 benches/run.py $(GROUP) $(ONLY)

lint:
	scripts/lint

format:
	scripts/lint --fix

header:
	WORLDGATE_WRITE_HEADER=1 $(CARGO) test --test header the_header_is_current

clean:
	$(CARGO) clean
	rm -rf build
