//! The cores that the process had before an OpenMP runtime bound the calling thread.
//!
//! Asked to bind its threads, a runtime confines the main thread to one *place*, often a single
//! core, and every thread started from there would inherit that. The system keeps no record of the
//! earlier mask. But the runtime has cut its places from that mask, so this asks it for them.

use super::linux::{allowed_cores, for_each_loaded_object};
use crate::environment;
use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::transmute;

/// No runtime binds a thread unless one of these is set.
const BINDING: [&str; 4] = ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"];
/// How the files of GCC's, LLVM's, Intel's and NVIDIA's runtimes begin, also inside Python wheels.
const RUNTIMES: [&str; 4] = ["libgomp", "libomp", "libiomp", "libnvomp"];

/// The cores of all places, if the calling thread is confined to one of them.
pub fn cores_behind_openmp() -> Option<Vec<usize>> {
    BINDING.into_iter().find_map(environment::raw)?;
    // The mask is read after the places, since LLVM's runtime binds a thread at its first question.
    let has_bound_us =
        |places: &Vec<Vec<usize>>| allowed_cores().is_ok_and(|own| places.contains(&own));
    let places = loaded_runtimes().iter().filter_map(|path| places_of(path)).find(has_bound_us)?;
    let mut cores = places.concat();
    cores.sort_unstable();
    cores.dedup();
    Some(cores)
}

/// A search by symbol would miss those that were loaded privately, as Python's modules are.
fn loaded_runtimes() -> Vec<CString> {
    let mut paths = Vec::new();
    for_each_loaded_object(|object| {
        // SAFETY: the loader gives each object a name, which is empty for the program.
        let path = unsafe { CStr::from_ptr(object.dlpi_name) };
        let file = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        if RUNTIMES.iter().any(|runtime| file.starts_with(runtime.as_bytes())) {
            paths.push(path.to_owned());
        }
    });
    paths
}

/// The cores of each place, in rising order.
fn places_of(runtime: &CStr) -> Option<Vec<Vec<usize>>> {
    // SAFETY: with `RTLD_NOLOAD` it only finds a library that is loaded, and keeps it so.
    let library = unsafe { libc::dlopen(runtime.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    if library.is_null() {
        return None;
    }
    // SAFETY: the handle is open, and is not used afterwards.
    let _close = scopeguard::guard((), |()| _ = unsafe { libc::dlclose(library) });
    // SAFETY: the handle is open. The functions have these types since OpenMP 4.5, and one that
    // is missing becomes `None`.
    let (count_places, count_cores, list_cores) = unsafe {
        let find = |name: &CStr| libc::dlsym(library, name.as_ptr());
        (
            transmute::<*mut c_void, Option<extern "C" fn() -> c_int>>(find(
                c"omp_get_num_places",
            ))?,
            transmute::<*mut c_void, Option<extern "C" fn(c_int) -> c_int>>(find(
                c"omp_get_place_num_procs",
            ))?,
            transmute::<*mut c_void, Option<unsafe extern "C" fn(c_int, *mut c_int)>>(find(
                c"omp_get_place_proc_ids",
            ))?,
        )
    };
    let cores_of = |place| {
        let mut cores = vec![0; count_cores(place).max(0) as usize];
        // SAFETY: the list has room for as many cores as the place has.
        unsafe { list_cores(place, cores.as_mut_ptr()) };
        cores.sort_unstable();
        let fits_a_mask = |&core: &usize| core < rustix::thread::CpuSet::MAX_CPU;
        cores.into_iter().map(|core| core as usize).filter(fits_a_mask).collect()
    };
    Some((0..count_places()).map(cores_of).collect())
}
