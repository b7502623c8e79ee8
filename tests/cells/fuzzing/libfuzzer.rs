//! The functions that libFuzzer calls. This is the root of a crate that `scripts/fuzz` builds.

#![allow(dead_code, reason = "it uses only a part of the tests' modules")]

mod attempt;
mod models;
mod originals;
#[path = "../ranks.rs"]
mod ranks;
#[path = "../rig.rs"]
mod rig;
mod sealing;

use originals::Originals;
use std::alloc::{GlobalAlloc, Layout, System};
use std::path::PathBuf;
use std::sync::LazyLock;

/// Between them they use every part of the grammar of types.
const TYPES: [&str; 4] = [
    "{int items, price;}",
    r#"{{f32 x @0;}(4)[2][3] at @0; "datetime64[s]"(8) "a b" @24;}(40)"#,
    "{public: const std::array<unsigned long, 2> a{{1, 2}}, b[0]; struct c { Agent<T> d; } e = f(';');}",
    "[('items', '<i4'), ('price', '<i4')]",
];

static CORPUS: LazyLock<PathBuf> = LazyLock::new(|| std::env::var("FUZZ_CORPUS").unwrap().into());
static SCRATCH: LazyLock<PathBuf> = LazyLock::new(|| std::env::var("FUZZ_SCRATCH").unwrap().into());
static ORIGINALS: LazyLock<Originals> = LazyLock::new(|| Originals::new(&SCRATCH));

/// Refuses what no small file can need. The library then reports that or aborts, and either is a
/// finding.
struct Frugal;

#[global_allocator]
static ALLOCATOR: Frugal = Frugal;

// SAFETY: it passes each call on to the system's allocator, or else refuses it.
unsafe impl GlobalAlloc for Frugal {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: promised by the caller.
        if layout.size() < 64 << 20 {
            unsafe { System.alloc(layout) }
        } else {
            std::ptr::null_mut()
        }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: promised by the caller.
        unsafe { System.dealloc(start, layout) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn LLVMFuzzerInitialize() -> i32 {
    // The library catches panics, and some would never be reported.
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print(panic);
        std::process::abort();
    }));
    let texts = TYPES.into_iter().map(str::as_bytes);
    for (number, bytes) in ORIGINALS.files().chain(texts).enumerate() {
        std::fs::write(CORPUS.join(format!("whole-{number}")), bytes).unwrap();
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn LLVMFuzzerTestOneInput(data: *const u8, size: usize) -> i32 {
    // SAFETY: libFuzzer gives that many bytes, at an address that is not null.
    let bytes = unsafe { std::slice::from_raw_parts(data, size) };
    if !bytes.starts_with(b"\x89WGCKPT\n") {
        // A text in a file could hardly grow, since its length would have to change with it.
        ORIGINALS.with_type(bytes).iter().for_each(|file| _ = attempt::attempt(file, 1, &SCRATCH));
        return 0;
    }
    // Two ranks take much longer than one.
    let ranks = if crc32fast::hash(bytes).is_multiple_of(16) { 2 } else { 1 };
    _ = attempt::attempt(bytes, ranks, &SCRATCH);
    0
}
