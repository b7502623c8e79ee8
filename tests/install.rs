//! Every route by which a user gets the library. Each runs the programs of `tests/consumer` in a
//! temporary folder, from a copy of the checkout.

mod common;

use common::run_within;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use tempfile::TempDir;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const SONAME: &str = env!("WORLDGATE_SONAME");
/// A script may build the library and all that it depends on, on a busy machine.
const DEADLINE: Duration = Duration::from_secs(900);
const PROGRAMS: [(&str, &str); 3] = [
    ("drift", "x = 18 after 5 cells\n"),
    ("drift_fortran", "x = 18 after 5 cells\n"),
    ("host", "30 steps\n"),
];

/// A folder that holds the checkout as `source`, and a user's project as `consumer`.
struct Site {
    folder: TempDir,
    /// All routes share one build, so they take turns.
    turn: File,
}

/// It is the checkout's own, so the routes install the library that `make library` builds.
fn shared_build() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

impl Site {
    fn new() -> Self {
        let turn = File::create(concat!(env!("CARGO_TARGET_TMPDIR"), "/install-turn")).unwrap();
        turn.lock().unwrap();
        let site = Self { folder: TempDir::new().unwrap(), turn };
        // The files keep their times, so Cargo rebuilds only after a change.
        site.shell(&format!(
            "mkdir source
            git -C '{checkout}' ls-files -z --cached --others --exclude-standard |
                tar -C '{checkout}' --null --ignore-failed-read -cT - | tar -C source -x
            cp -r source/tests/consumer .",
            checkout = env!("CARGO_MANIFEST_DIR")
        ));
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("CARGO_TARGET_DIR", shared_build());
        command.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_KEY_0", "core.hooksPath");
        command.env("GIT_CONFIG_VALUE_0", self.path("hooks"));
        command.env_remove("CARGO_BUILD_TARGET");
        for name in ["LD_LIBRARY_PATH", "WORLDGATE_FLAGS", "MAKEFLAGS", "DESTDIR", "LIBDIR"] {
            command.env_remove(name);
        }
        command
    }

    #[track_caller]
    fn shell(&self, script: &str) -> String {
        run_within(DEADLINE, self.command("bash").args(["-euo", "pipefail", "-c", script]))
            .success()
            .stdout
    }

    /// Makes `source` a git repository. A hook gives each clone the times of these files, so that
    /// Cargo does not build the library again.
    fn commit(&self) {
        self.shell(
            "cd source; git init -qb main; git add .
            git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm all
            mkdir ../hooks
            echo \"git ls-files -z | xargs -0 -I{} touch -r '$PWD/{}' {}\" > ../hooks/post-checkout
            chmod +x ../hooks/post-checkout",
        );
    }

    /// Lets the next route begin, once this one needs Cargo no more.
    fn end_turn(&self) {
        self.turn.unlock().unwrap();
    }

    #[track_caller]
    fn check_programs(&self, folder: &str, linked_statically: bool) {
        for (name, expected) in PROGRAMS {
            let program = format!("{folder}/{name}");
            assert_eq!(self.shell(&program), expected);
            let needs = self.shell(&format!("readelf -d {program}"));
            assert_eq!(needs.contains(&format!("[{SONAME}]")), !linked_statically, "{needs}");
        }
    }

    /// Compiles with the flags of pkg-config alone.
    fn check_pkg_config(&self, libdir: &str) {
        let core = concat!(env!("CARGO_MANIFEST_DIR"), "/c_examples/polaris_engine");
        let flags = self.shell(&format!(
            "export PKG_CONFIG_PATH=$PWD/{libdir}/pkgconfig
            mkdir shared static
            cc -c consumer/drift.c $(pkg-config --cflags worldgate)
            c++ -c consumer/host.cpp -Iconsumer $(pkg-config --cflags worldgate-polaris)
            c++ -fsyntax-only -I{core} {core}/ferries.cpp $(pkg-config --cflags worldgate-polaris-engine)
            gfortran -c -frecursive $(pkg-config --variable=fortran_source worldgate)
            gfortran -c -frecursive consumer/drift.f90 -o drift_fortran.o
            link() {{
                cc drift.o -o $1/drift $2 $(pkg-config $3 --libs worldgate)
                c++ host.o -o $1/host $2 $(pkg-config $3 --libs worldgate-polaris)
                gfortran drift_fortran.o worldgate.o -o $1/drift_fortran $2 $(pkg-config $3 --libs worldgate)
            }}
            link shared '' ''
            link static -static --static
            pkg-config --exact-version={VERSION} worldgate worldgate-polaris
            pkg-config --cflags worldgate-polaris"
        ));
        assert!(flags.contains("-ffp-contract=off"), "{flags}");
        self.check_programs("shared", false);
        self.check_programs("static", true);
    }

    /// The archive offers nothing but the C interface. So a host keeps the C library's maths, and
    /// can link another Rust archive, in either order.
    fn check_static_library(&self, prefix: &str) {
        let archive = format!("{prefix}/lib/libworldgate.a");
        let globals = self.shell(&format!("nm --extern-only --defined-only -j {archive}"));
        let exported = self.shell(&format!("nm -D --defined-only -j {prefix}/lib/{SONAME}"));
        assert_eq!(globals, exported);
        let output = self.shell(&format!(
            "cc consumer/own_maths.c -I{prefix}/include {archive} -pthread -ldl -lm -o own_maths
            ./own_maths
            rustc --crate-type staticlib consumer/other.rs
            for archives in '{archive} libother.a' 'libother.a {archive}'; do
                cc consumer/drift.c -I{prefix}/include -Wl,--whole-archive $archives \
                    -Wl,--no-whole-archive -pthread -ldl -lm -o beside
                ./beside
            done"
        ));
        assert_eq!(output, PROGRAMS[0].1.repeat(2));
    }

    fn check_cmake(&self, route: &str, from: &str, options: &str) {
        self.shell(&format!(
            "cmake -S consumer -B build -Werror=dev -DCMAKE_EXPORT_COMPILE_COMMANDS=ON {options} \
                -DROUTE={route} -DFROM=\"$PWD/{from}\" -DWORLDGATE_CARGO_TARGET_DIR=\"$CARGO_TARGET_DIR\"
            cmake --build build --parallel 2"
        ));
        self.check_programs("build", options.contains("WORLDGATE_STATIC=ON"));
        let commands = fs::read_to_string(self.path("build/compile_commands.json")).unwrap();
        let commands: Vec<_> = commands.lines().filter(|l| l.contains("\"command\"")).collect();
        assert_eq!(commands.len(), 4);
        for command in commands {
            assert!(command.contains("-ffp-contract=off"), "{command}");
            assert_eq!(command.contains("-frecursive"), command.contains(".f90"), "{command}");
        }
    }
}

#[test]
fn make_install_serves_pkg_config() {
    let site = Site::new();
    // As under `sudo`, the second command has no Cargo.
    site.shell("make -C source library; make -C source install PREFIX=$PWD/prefix CARGO=false");
    site.end_turn();
    site.check_pkg_config("prefix/lib");
    site.check_static_library("prefix");
}

/// conda-forge's Rust sets the variable, and Cargo then builds in another folder.
#[test]
#[ignore = "it needs a build of its own, and `make test-packages` runs it"]
fn every_route_builds_with_cargo_build_target_set() {
    let site = Site::new();
    site.end_turn();
    let output = site.shell(&format!(
        "export CARGO_BUILD_TARGET={target} CARGO_TARGET_DIR=$CARGO_TARGET_DIR/named-target
        rm -f $CARGO_TARGET_DIR/release/libworldgate.*
        cmake -S consumer -B build -DFROM=$PWD/source -DWORLDGATE_CARGO_TARGET_DIR=$CARGO_TARGET_DIR
        cmake --build build --target drift
        python3 -m venv env
        env/bin/pip wheel --quiet --no-deps ./source
        make -C source library
        CARGO_BUILD_TARGET= make -C source install PREFIX=$PWD/prefix CARGO=false
        cmp prefix/lib/{SONAME} build/worldgate/lib/{SONAME}
        python3 -m zipfile --extract worldgate-*.whl wheel
        cmp prefix/lib/{SONAME} wheel/worldgate/libworldgate.so
        build/drift",
        target = env!("WORLDGATE_TARGET")
    ));
    assert!(output.ends_with(PROGRAMS[0].1), "{output}");
}

#[test]
fn a_staged_install_stays_in_destdir_and_serves_find_package() {
    let site = Site::new();
    let libdir = site.shell("echo -n lib/$(cc -print-multiarch)");
    site.shell(&format!(
        "make -C source install PREFIX=$PWD/usr LIBDIR={libdir} DESTDIR=$PWD/stage"
    ));
    site.end_turn();
    assert!(!site.path("usr").exists());
    site.shell("mv stage/$PWD/usr usr; rm -r source; test -z \"$(find stage -type f)\"");
    let library = fs::canonicalize(site.path(&format!("usr/{libdir}/libworldgate.so"))).unwrap();
    assert!(library.ends_with(SONAME), "{library:?}");
    site.check_cmake("find_package", "usr", "-DWORLDGATE_STATIC=ON");
}

#[test]
fn the_archive_works_anywhere_without_rust() {
    let site = Site::new();
    site.shell("make -C source dist; mv source/build/worldgate-*.tar.gz .; rm -r source");
    site.end_turn();
    site.shell("mkdir unpacked; tar -C unpacked --strip-components=1 -xf worldgate-*.tar.gz");
    site.check_pkg_config("unpacked/lib");
    site.shell("mv unpacked 'another place'");
    site.check_cmake("find_package", "another place", "");
    assert!(!site.shell("cat build/CMakeCache.txt").contains("WORLDGATE_CARGO:"));
}

#[test]
fn fetch_content_builds_from_a_git_url() {
    let site = Site::new();
    site.commit();
    site.check_cmake("FetchContent", "source", "");
    site.shell("cmake --install build --prefix prefix");
    assert!(site.path("prefix/lib").join(SONAME).exists());
}

#[test]
fn add_subdirectory_builds_with_ninja() {
    let site = Site::new();
    site.shell("mv source 'the source'");
    site.check_cmake("add_subdirectory", "the source", "-G Ninja -DWORLDGATE_STATIC=ON");
    assert!(!site.path("the source/target").exists());
    site.shell(
        "cmake --install build --prefix by-cmake
        'the source/packaging/install' \"$CARGO_TARGET_DIR/release\" by-make
        diff --recursive --no-dereference by-cmake by-make",
    );
}

#[test]
#[ignore = "it needs a build of its own, and `make test-packages` runs it"]
fn the_packaged_crate_runs_its_example_for_another_crate() {
    let site = Site::new();
    let manifest = format!(
        "[package]\nname = 'user'\nedition = '2024'\n[lib]\ncrate-type = ['cdylib']\n\
         [dependencies]\nworldgate.path = 'worldgate-{VERSION}'\n"
    );
    fs::write(site.path("Cargo.toml.new"), manifest).unwrap();
    let output = site.shell(&format!(
        "cargo package --quiet --locked --no-verify --manifest-path source/Cargo.toml
        mkdir -p user/src; cd user
        tar -mxf \"$CARGO_TARGET_DIR/package/worldgate-{VERSION}.crate\"
        mv ../Cargo.toml.new Cargo.toml
        cp worldgate-{VERSION}/Cargo.lock .
        cp worldgate-{VERSION}/examples/epidemic.rs src/main.rs
        echo 'pub use worldgate;' > src/lib.rs
        cargo build --quiet --release
        \"$CARGO_TARGET_DIR/release/user\""
    ));
    let guide = fs::read_to_string("docs/rust.md").unwrap();
    assert!(output.lines().count() == 5 && guide.contains(&output), "the guide lacks\n{output}");
    let own_library = site.shell("readelf -d \"$CARGO_TARGET_DIR/release/libuser.so\"");
    assert!(!own_library.contains(SONAME), "the user's library has our SONAME");
}

#[test]
fn pip_installs_from_a_git_url_and_from_a_wheel() {
    let site = Site::new();
    site.commit();
    site.shell(
        "python3 -m venv env
        env/bin/pip install --quiet --no-compile \"git+file://$PWD/source\"
        env/bin/pip wheel --quiet --no-deps ./source",
    );
    site.end_turn();
    let demo = "env/bin/python -m worldgate.demo --boids 3000 --ticks 10";
    let from_git = site.shell(&format!("rm -r source; {demo}"));
    assert!(from_git.starts_with("3000 boids, 10 ticks"), "{from_git}");
    let from_wheel = site.shell(&format!(
        "env/bin/pip uninstall --quiet --yes worldgate
        PATH= env/bin/pip install --quiet --no-index worldgate-{VERSION}-py3-none-manylinux_*.whl
        test -f env/lib/*/site-packages/worldgate/py.typed
        {demo}"
    ));
    assert_eq!(from_wheel.lines().next(), from_git.lines().next());
}
