//! Debian's two MPIs: how to build with each, and how to start ranks on this machine.

use super::{Build, Program};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mpi {
    OpenMpi,
    Mpich,
}

impl Mpi {
    pub const BOTH: [Self; 2] = [Self::OpenMpi, Self::Mpich];

    /// `name` need not say which MPI it is.
    pub fn build(self, name: &str, sources: &[impl AsRef<Path>]) -> Build {
        let is_c = sources[0].as_ref().extension().is_some_and(|extension| extension == "c");
        let compiler = match (self, is_c) {
            (Self::OpenMpi, true) => "mpicc.openmpi",
            (Self::OpenMpi, false) => "mpicxx.openmpi",
            (Self::Mpich, true) => "mpicc.mpich",
            (Self::Mpich, false) => "mpicxx.mpich",
        };
        let flags = ["-DWITH_MPI", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"];
        Build::new(&format!("{name}-{self:?}"), sources).compiler(compiler).flags(&flags)
    }

    /// The launcher, with no hosts and no program yet. It ends a job that hangs.
    pub fn launcher(self) -> Command {
        let mut command = Command::new(match self {
            Self::OpenMpi => "mpirun.openmpi",
            Self::Mpich => "mpirun.mpich",
        });
        command.env("MPIEXEC_TIMEOUT", "150");
        command.env_remove("WORLDGATE_FLAGS").env_remove("LD_LIBRARY_PATH");
        if self == Self::OpenMpi {
            // Jobs that share a folder race to create and remove it.
            static JOBS: AtomicUsize = AtomicUsize::new(0);
            let job = format!("{}-{}", std::process::id(), JOBS.fetch_add(1, Ordering::Relaxed));
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mpi").join(job);
            std::fs::create_dir_all(&folder).unwrap();
            command.env("TMPDIR", folder);
            command.args(["--allow-run-as-root", "--bind-to", "none", "--mca", "pml", "ob1"]);
            command.args([
                "--mca",
                "mpi_yield_when_idle",
                "1",
                "--mca",
                "odls_base_sigkill_timeout",
                "0",
            ]);
        }
        command
    }

    /// Starts ranks that talk through shared memory and loopback, with room for `slots` in all.
    pub fn with_slots(self, ranks: usize, slots: usize, program: &Program) -> Command {
        let mut command = self.launcher();
        match self {
            Self::OpenMpi => {
                command.args(["--host", &format!("localhost:{slots}")]);
                command.args(["--mca", "btl", "self,vader,tcp"]);
                command.args([
                    "--mca",
                    "btl_tcp_if_include",
                    "lo",
                    "--mca",
                    "oob_tcp_if_include",
                    "lo",
                ])
            }
            Self::Mpich => command.args(["-iface", "lo"]).env("UCX_TLS", "self,sm"),
        };
        command.args(["-n", &ranks.to_string()]).arg(&program.path);
        command
    }

    pub fn start(self, ranks: usize, program: &Program) -> Command {
        self.with_slots(ranks, ranks, program)
    }
}
