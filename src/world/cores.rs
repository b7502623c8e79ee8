//! How many cores a World has, beside the other runtimes and launchers of its process.

use super::os;
use crate::environment;
use std::cell::Cell;
use std::num::NonZero;
use std::thread;
use std::time::{Duration, Instant};

/// The most workers that a World can have.
pub const MAX_THREADS: usize = 4096;

/// An MPI launcher that can bind its ranks.
struct Launcher {
    /// The variables that give a rank's number on its machine, and how many ranks are there.
    local_rank: &'static str,
    local_ranks: &'static str,
    /// The option that turns binding off.
    option: &'static str,
}

/// Open MPI's, and MPICH's.
const LAUNCHERS: [Launcher; 2] = [
    Launcher {
        local_rank: "OMPI_COMM_WORLD_LOCAL_RANK",
        local_ranks: "OMPI_COMM_WORLD_LOCAL_SIZE",
        option: "--bind-to none",
    },
    Launcher {
        local_rank: "MPI_LOCALRANKID",
        local_ranks: "MPI_LOCALNRANKS",
        option: "-bind-to none",
    },
];

/// The cores that the process's affinity mask and its CPU quota allow.
pub(super) fn count() -> usize {
    os::cores_behind_openmp().map_or_else(count_own, |cores| count_among(&cores))
}

fn count_own() -> usize {
    // On Windows the standard library passes over the affinity mask.
    #[cfg(windows)]
    if let Ok(cores) = os::allowed_cores() {
        return cores.len();
    }
    // Reading the quota takes about as long as starting a thread, so a fresh count is used again.
    const FRESH_FOR: Duration = Duration::from_millis(100);
    thread_local! {
        /// When the count was made, for how many cores in the mask, and the count.
        static LAST: Cell<Option<(Instant, Option<usize>, usize)>> = const { Cell::new(None) };
    }
    let in_mask = os::count_allowed_cores();
    match LAST.get() {
        Some((made, for_mask, count)) if for_mask == in_mask && made.elapsed() < FRESH_FOR => count,
        _ => {
            let count = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
            LAST.set(Some((Instant::now(), in_mask, count)));
            count
        }
    }
}

/// The standard library applies the quota only to the calling thread's own mask.
fn count_among(cores: &[usize]) -> usize {
    let Ok(own) = os::allowed_cores() else { return count_own() };
    os::restrict_to(cores);
    let count = count_own();
    os::restrict_to(&own);
    count
}

/// The first number of `OMP_NUM_THREADS`. Batch systems and process pools set it to tell every
/// library its share of the machine. The variable is not ours, so a bad value is passed over.
pub(super) fn openmp_limit() -> Option<usize> {
    let list = environment::raw("OMP_NUM_THREADS")?;
    list.to_str()?.split(',').next()?.trim().parse().ok().map(NonZero::get)
}

/// What the first rank of a machine should say, if its launcher has bound the ranks to fewer cores
/// than each could have. `wanted` is the most threads that the environment asks for.
pub(super) fn binding_advice(wanted: usize) -> Option<String> {
    let number = |name| environment::raw(name)?.to_str()?.parse::<usize>().ok();
    let launcher = LAUNCHERS.iter().find(|launcher| number(launcher.local_rank) == Some(0))?;
    let bound = count();
    let launchers_cores = count_among(&os::parents_cores()?);
    let share = launchers_cores.checked_div(number(launcher.local_ranks)?)?;
    (bound < share.min(wanted)).then(|| {
        format!(
            "the launcher has bound this rank to {bound} of {launchers_cores} cores, and each rank \
             could have {share}: start the job with {}",
            launcher.option
        )
    })
}
