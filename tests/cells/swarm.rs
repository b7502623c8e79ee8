//! The swarm example against brute force.

use crate::common::{self, Build, Output, Program};
use crate::layouts::seeded;
use proptest::prelude::*;
use proptest::sample::select;
use std::sync::LazyLock;
use worldgate::Random;

const RANGE: i128 = 1 << 52;
const FLAGS: [&str; 4] = [
    "DISABLE_ASYNC_CELLS",
    "DISABLE_ASYNC_NEW_AREA_CELLS",
    "DISABLE_CELL_RESIZE_OR_ALLOCATE",
    "ALLOW_STRAYS",
];

static SWARM: LazyLock<Program> = LazyLock::new(|| {
    let sources =
        ["main", "model", "options", "text"].map(|name| format!("c_examples/swarm/{name}.c"));
    Build::new("swarm", &sources).flags(&["-include", "c_examples/tests/harness/traps.h"]).compile()
});

fn swarm_with(input: &str, options: &str, environment: &[(&str, &str)]) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let mut command = SWARM.command();
    command.arg(file.path()).args(options.split_whitespace());
    common::run(command.envs(environment.iter().copied()))
}

fn swarm(input: &str, options: &str) -> Output {
    swarm_with(input, options, &[])
}

#[derive(Clone, Copy)]
struct Bird {
    id: u64,
    at: [i128; 3],
    velocity: [i128; 3],
    tally: u64,
}

impl Bird {
    fn line(&self) -> String {
        let Self { id, at: [x, y, z], velocity: [vx, vy, vz], .. } = self;
        format!("{id} {x} {y} {z} {vx} {vy} {vz}")
    }

    fn next(self, flock: &[Self], radius: i128) -> Self {
        let squared =
            |other: &Self| (0..3).map(|a| (other.at[a] - self.at[a]).pow(2)).sum::<i128>();
        let near =
            Vec::from_iter(flock.iter().filter(|b| b.id != self.id && squared(b) <= radius.pow(2)));
        let marks = near.iter().map(|other| other.id.wrapping_add(1).wrapping_pow(2));
        let velocity = [0, 1, 2].map(|axis| {
            let own = self.velocity[axis];
            own + near.iter().map(|other| other.velocity[axis] - own).sum::<i128>().signum()
        });
        let at = [0, 1, 2].map(|axis| self.at[axis] + velocity[axis]);
        Self {
            at,
            velocity,
            tally: marks.fold(self.tally.wrapping_mul(31), u64::wrapping_add),
            ..self
        }
    }
}

fn brute_force(mut flock: Vec<Bird>, radius: i128, ticks: u64) -> String {
    for _ in 0..ticks {
        flock = flock.iter().map(|bird| bird.next(&flock, radius)).collect();
    }
    flock.sort_by_key(|bird| bird.id);
    flock.iter().map(|bird| format!("{} {}\n", bird.line(), bird.tally)).collect()
}

fn option(name: &'static str, values: &'static [&str]) -> impl Strategy<Value = String> {
    prop_oneof![1 => Just(String::new()), 3 => select(values).prop_map(move |v| format!("--{name} {v}"))]
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn it_equals_brute_force_under_any_options(
        (count, ticks, seed) in (0..150u64, 0..30u64, any::<u64>()),
        (radius, side, speed) in (select(&[0, 1, 6, 15][..]), 1..40i128, select(&[1, 3, 400][..])),
        origin in select(&[0, 0, RANGE - 20_000, 20_000 - RANGE][..]),
        options in [
            option("threads", &["1", "2", "3", "7"]),
            option("split-at", &["2", "9 --merge-at 8", "30 --merge-at 0"]),
            option("cell-size", &["0.3", "7.3", "32", "1e9"]),
            option("max-workers", &["1", "2", "12", "60", "9999"]),
            option("init-ms", &["0", "0.02"]),
        ],
        flags in prop::sample::subsequence(&FLAGS[..], 0..=3),
    ) {
        let mut random = Random::new(seed, 0, 0);
        let mut within = |limit: i128| i128::from(random.bits() as i64) % limit;
        let flock = Vec::from_iter((0..count).map(|n| Bird {
            id: n.wrapping_mul(seed | 1).wrapping_sub(1),
            at: [(); 3].map(|()| origin + within(side)),
            velocity: [(); 3].map(|()| within(speed)),
            tally: 0,
        }));
        let input: String = flock.iter().map(|bird| bird.line() + "\n").collect();
        let (options, flags) = (options.join(" "), flags.join(","));
        let output = swarm(&input, &format!("--radius {radius} --ticks {ticks} {options} --flags={flags}"));
        let has_no_strays = flags.contains("ASYNC") || !flags.contains("ALLOW_STRAYS");
        if output.code == Some(1) && has_no_strays && options.contains("max-workers") {
            output.failure(1, "exhausted");
        } else {
            let output = output.success();
            prop_assert_eq!(&output.stdout, &brute_force(flock, radius, ticks));
            prop_assert_eq!(output.statistic("ticks"), ticks as f64);
            prop_assert_eq!(output.statistic("initialised"), output.statistic("deinitialised"));
        }
    }
}

#[test]
fn a_radius_whose_square_a_double_cannot_hold_is_still_exact() {
    for radius in [1 << 26, (1 << 26) + 1, 1_000_000_005, RANGE] {
        let places = [[0; 3], [radius, 0, 0], [-radius, 1, 0], [0, radius / 5 * 3, radius / 5 * 4]];
        let bird = |(at, id)| Bird { id, at, velocity: [0; 3], tally: 0 };
        let flock = Vec::from_iter(places.into_iter().zip(0..).map(bird));
        let input: String = flock.iter().map(|bird| bird.line() + "\n").collect();
        let output = swarm(&input, &format!("--radius {radius} --ticks 2 --cell-size 0.5"));
        assert_eq!(output.success().stdout, brute_force(flock, radius, 2));
    }
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    for input in [
        "2 1 0 0 0 0 0\n1 0 0 0 -2 0 0",
        "\u{feff}2\t1\t0\t0\t0\t0\t0\r\n\r\n  1  0 0 0 -2 +0 0 \r\n",
        "2,1,0,0,0,0,0\n,,,,,,\n1; 0; 0; 0; -2; 0; 0;\n",
    ] {
        let output = swarm(input, "--radius 1 --ticks 1 --merge-at 9000").success();
        assert_eq!(output.stdout, "1 -1 0 0 -1 0 0 9\n2 0 0 0 -1 0 0 4\n");
    }
}

#[test]
fn bad_input_is_a_failure_that_names_its_cause() {
    for (line, cause) in [
        ("id x y z vx vy vz", "line 2: id is 'id'"),
        ("2 0 0 0 0 0", "line 2: expected the 7 numbers"),
        ("2 0 0 0 0 0 0 0", "line 2: expected the 7 numbers"),
        ("2 0 0.5 0 0 0 0", "line 2: y is '0.5'"),
        ("2 1,000 0 0 0 0", "line 2: both ' ' and ','"),
        ("-2 0 0 0 0 0 0", "line 2: id is '-2'"),
        ("18446744073709551616 0 0 0 0 0 0", "line 2: id is"),
        ("2 4503599627370497 0 0 0 0 0", "line 2: x is"),
        ("2 0 0 0 9223372036854775808 0 0", "line 2: vx is"),
        ("1 5 0 0 0 0 0", "id 1 is given twice"),
        ("2 4503599627370495 0 0 1 0 0", "tick 1, entity 2"),
    ] {
        let input = format!("1 0 0 0 0 0 0\n{line}\n");
        let output = swarm(&input, "--radius 1 --ticks 3").failure(1, cause);
        assert_eq!((output.stdout.len(), output.stderr.lines().count()), (0, 1));
    }
    SWARM.run(&["absent.txt", "--radius=1", "--ticks=1"]).failure(1, "absent.txt");
}

#[test]
fn a_wrong_command_line_exits_with_2() {
    swarm("", "--radius 1").failure(2, "--ticks is missing");
    for (options, cause) in [
        ("--radius -1", "--radius"),
        ("--threads 0", "--threads"),
        ("--cell-size 0", "--cell-size"),
        ("--init-ms nan", "--init-ms"),
        ("--split-at 4 --merge-at 4", "merge_at < split_at"),
        ("--flags FAST", "\"FAST\""),
        ("--speed 3", "unknown option --speed"),
        ("--tick-ms", "needs a value"),
        ("another.txt", "one FILE"),
        ("--resume run", "not both"),
        ("--checkpoint-every 2", "--checkpoint is missing"),
        ("--checkpoint run --checkpoint-every 0", "--checkpoint-every"),
    ] {
        swarm("", &format!("--radius 1 --ticks 1 {options}")).failure(2, cause);
    }
}

#[test]
fn it_resumes_from_its_last_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run").display().to_string();
    let bird =
        |n: i128| Bird { id: n as u64, at: [n % 9, n / 9, 0], velocity: [n % 3; 3], tally: 0 };
    let flock = Vec::from_iter((0..80).map(bird));
    let input: String = flock.iter().map(|bird| bird.line() + "\n").collect();
    let resume = |options: &str| {
        SWARM.run(&Vec::from_iter(["--resume", &path].into_iter().chain(options.split(' '))))
    };
    resume("--radius 3 --ticks 9").failure(1, "No such file");
    swarm(&input, &format!("--radius 3 --ticks 9 --checkpoint {path}/run"))
        .failure(1, "cannot save");
    swarm(&input, &format!("--radius 3 --ticks 9 --checkpoint {path} --checkpoint-every 4"))
        .success();
    resume("--radius 3 --ticks 7").failure(1, "at tick 8");
    resume("--radius 4 --ticks 9").failure(1, "the radius is 3.0 there");
    for ticks in [8, 13, 20] {
        let output =
            resume(&format!("--radius 3 --ticks {ticks} --split-at 9 --checkpoint {path}"));
        assert_eq!(output.statistic("ticks"), ticks as f64);
        assert_eq!(output.success().stdout, brute_force(flock.clone(), 3, ticks));
    }
    resume("--radius 3 --ticks 0").failure(1, "at tick 20");
}

#[test]
fn a_bad_checkpoint_path_is_found_before_the_run() {
    // The first save would come after the last tick, which is never.
    let options = "--radius 1 --ticks 9000000000000 --checkpoint-every 9000000000000 --checkpoint";
    for (path, cause) in [("absent/run", "No such file"), ("Cargo.toml", "not a checkpoint")] {
        swarm("1 0 0 0 0 0 0\n", &format!("{options} {path}")).failure(1, cause);
    }
}

#[test]
fn a_save_that_fails_during_the_run_does_not_lose_the_result() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("input"), "1 0 0 0 0 0 0\n").unwrap();
    // No file can grow, so the output goes through a pipe.
    let script = "(ulimit -f 0; \"$@\" 2>&1; echo status $?) | cat";
    let (program, mut command) = (SWARM.command(), std::process::Command::new("sh"));
    command.args(["-c", script, "sh"]).arg(program.get_program()).args(program.get_args());
    command.args(["input", "--radius", "1", "--ticks", "2", "--checkpoint", "run"]);
    let printed = common::run(command.current_dir(&folder)).success().stdout;
    for expected in ["File too large", "\n1 0 0 0 0 0 0 0\n", "status 1"] {
        assert!(printed.contains(expected), "{printed}");
    }
}

#[test]
fn the_environment_adds_to_the_flags() {
    let run = |names| {
        let options =
            format!("--radius 1 --ticks 3 --split-at 1 --max-workers 2 --flags {}", FLAGS[0]);
        swarm_with("1 0 0 0 0 0 0\n2 9 0 0 0 0 0\n", &options, &[("WORLDGATE_FLAGS", names)])
    };
    assert_eq!(run("").success().statistic("starved_ticks"), 2.0);
    run(FLAGS[2]).failure(1, "exhausted");
    run("DISABLE_ASYNC_CELLS,FAST").failure(1, "WORLDGATE_FLAGS: unknown flag \"FAST\"");
}

#[test]
fn a_checkpoint_does_not_replace_the_input_or_the_output() {
    let folder = tempfile::tempdir().unwrap();
    let [input, link] =
        ["input", "link"].map(|name| folder.path().join(name).display().to_string());
    std::fs::write(&input, "1 0 0 0 0 0 0\n").unwrap();
    std::os::unix::fs::symlink(&input, &link).unwrap();
    for (path, what) in [(&*input, "input"), (&*link, "input"), ("/dev/stdout", "output")] {
        let output = SWARM.run(&[&*input, "--radius", "1", "--ticks", "1", "--checkpoint", path]);
        output.failure(1, &format!("would overwrite the {what}"));
    }
    assert_eq!(std::fs::read_to_string(input).unwrap(), "1 0 0 0 0 0 0\n");
}
