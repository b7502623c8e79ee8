//! The boids and the melt.

use crate::common::{self, Build, Program};
use crate::layouts::simd_levels;
use std::process::Command;
use std::sync::LazyLock;

/// At `-O2`, as users build it, so that the kernels are vectorised. Floating-point traps are on.
fn build(name: &str) -> Program {
    let flags = ["-O2", "-include", "c_examples/tests/harness/traps.h"];
    Build::new(name, &[format!("c_examples/{name}.cpp")]).flags(&flags).compile()
}

static MELT: LazyLock<Program> = LazyLock::new(|| build("melt"));

fn assert_one_answer(program: &Program, size: &str) {
    let run = |options: &str| {
        program.run(&Vec::from_iter(size.split(' ').chain(options.split(' ')))).success()
    };
    let expected = run("--threads 1 --split-at 1e9 --lists 1 --simd 0");
    assert_eq!(expected.statistic("peak_cells"), 1.0);
    let mut layouts = [(7, 8), (2, 1_000_000), (1, 8), (2, 8), (7, 100)].into_iter().cycle();
    for (simd, lists) in simd_levels().flat_map(|simd| [0, 1, 0].map(|lists| (simd as u32, lists)))
    {
        let (threads, split_at) = layouts.next().unwrap();
        let options =
            format!("--threads {threads} --split-at {split_at} --lists {lists} --simd {simd}");
        assert_eq!(run(&options).stdout, expected.stdout, "{options}");
    }
    // Without the flag, how many cells there are by the end depends on timing.
    let mut blocking = program.command();
    blocking.args(size.split(' ')).args(["--threads", "7", "--split-at", "8"]);
    let output = common::run(blocking.env("WORLDGATE_FLAGS", "DISABLE_ASYNC_CELLS")).success();
    assert!(output.statistic("peak_cells") >= 200.0, "{}", output.stderr);
    assert_eq!(output.stdout, expected.stdout);
}

#[test]
fn boids_give_the_same_bits_everywhere() {
    assert_one_answer(&build("boids"), "--boids 1200 --ticks 25");
}

#[test]
fn the_melt_gives_the_same_bits_everywhere() {
    assert_one_answer(&MELT, "--repeats 6 --steps 30 --every 10");
}

const LAMMPS_INPUT: &str = "
units lj
read_data start.data
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
neighbor 0.3 bin
neigh_modify every 1 delay 0 check yes
fix 1 all nve
timestep 0.005
thermo 25
thermo_style custom step temp pe etotal
thermo_modify format float %.15g
run 100
";

/// The step, the temperature, and the potential and total energy, from the lines after `header`.
fn table(output: &str, header: &str) -> Vec<f64> {
    let rows = output.lines().skip_while(|line| !line.trim().starts_with(header)).skip(1).take(5);
    rows.flat_map(str::split_whitespace).map(|number| number.parse().unwrap()).collect()
}

#[test]
fn the_melt_agrees_with_lammps() {
    let folder = tempfile::tempdir().unwrap();
    let options = "--repeats 5 --steps 100 --every 25 --split-at 40 --start start.data";
    let ours = common::run(MELT.command().current_dir(&folder).args(options.split(' '))).success();
    std::fs::write(folder.path().join("in.melt"), LAMMPS_INPUT).unwrap();
    let mut lammps = Command::new("lmp");
    let theirs = common::run(lammps.current_dir(&folder).args(["-in", "in.melt"])).success();
    let (ours, theirs) = (table(&ours.stdout, "step"), table(&theirs.stdout, "Step"));
    assert_eq!((ours.len(), theirs.len()), (20, 20));
    assert!(ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < 1e-9), "{ours:?}\n{theirs:?}");
}
