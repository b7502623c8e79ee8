//! The fault injector with its fixed seed, and the soak at a tiny scale.

mod common;

use common::Build;

/// Callbacks have fixed signatures, so most leave a parameter unused.
fn build(name: &str) -> Build {
    let flags = ["-O0", "-Wno-unused-parameter", "-Ic_examples/tests/polaris", "-ldl"];
    Build::new(&format!("stress-{name}"), &[format!("c_examples/tests/stress/{name}.cpp")])
        .flags(&flags)
}

harness!(
    injected,
    build("faults"),
    [
        a_world,
        a_log,
        a_space,
        an_event_engine,
        a_checkpoint,
        callbacks_on_ranks,
        a_transport,
        kinds_and_passes,
        a_recording,
        a_restore_on_ranks,
        a_growing_job,
        cpp_exceptions,
        the_polaris_drop_in
    ]
);

#[test]
fn a_tiny_soak_does_its_share_and_a_bad_scale_is_refused() {
    let soak = build("soak").compile();
    let printed = soak.run(&["0.0002"]).success().stdout;
    let parts =
        printed.lines().filter_map(|line| line.strip_prefix("steps on ")?.split(' ').nth(2));
    let steps = Vec::from_iter(parts.map(|count| count.parse::<u64>().unwrap()));
    assert!(steps.len() == 4 && !steps.contains(&0), "{printed}");
    assert_eq!(steps.iter().sum::<u64>(), 20_000, "{printed}");
    assert!(printed.ends_with("nothing hung, leaked or was lost\n"), "{printed}");
    for scale in ["0", "-1", "nan", "1x", ""] {
        soak.run(&[scale]).failure(2, "usage");
    }
}
