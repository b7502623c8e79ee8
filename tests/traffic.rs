//! The traffic example, run as a user runs it.

mod common;

use common::{Build, Output, Program};
use std::fmt::Write;
use std::fs;
use std::sync::LazyLock;

const SOURCES: [&str; 3] = [
    "c_examples/traffic/main.cpp",
    "c_examples/traffic/Simulation_Engine.cpp",
    "c_examples/traffic/tntp.cpp",
];

static TRAFFIC: LazyLock<Program> =
    LazyLock::new(|| Build::new("traffic", &SOURCES).flags(&["-Ic_examples/traffic"]).compile());

/// From 1 to 2 the shortest path is 1-4-5-2: 1 + 120 + 30 seconds, with one vehicle an hour on
/// 4-5. The short cut 1-4-3-2 passes a zone, and the direct link is slower.
const NET: &str = "\
<NUMBER OF ZONES> 3
<NUMBER OF NODES> 5
<FIRST THRU NODE> 4
<NUMBER OF LINKS> 6
<END OF METADATA>

~\tinit_node\tterm_node\tcapacity\tlength\tfree_flow_time\tb\t;
\t1\t2\t1800\t9\t10\t0.15\t;
\t1\t4\t1800\t9\t0\t0.15\t;
\t4\t5\t1\t9\t2\t0.15\t;
\t5\t2\t1800\t9\t0.5\t0.15\t;
\t4\t3\t1800\t9\t0.1\t0.15\t;
\t3\t2\t1800\t9\t0.1\t0.15\t;
";
const NODE: &str = "node\tX\tY\t;\n1\t0\t0\t;\n2\t9\t0\t;\n3\t5\t-2.5\t;\n4\t1\t1\t;\n5\t8\t1\t;\n";
const TRIPS: &str = "\
<NUMBER OF ZONES> 3
<TOTAL OD FLOW> 2.0
<END OF METADATA>

Origin \t1
    1 :   0.0;    2 :   2.0;
";

/// The two trips depart at the rush hour's quartiles, seconds 2545 and 4654. The first takes 151
/// seconds, and the second arrives an hour after it: (151 + 1642) / 2.
const RESULT: &str = "trips completed: 2\nmean travel time: 896.500 s\n";

fn run_on(program: &Program, [net, node, trips]: [&str; 3], options: &[&str]) -> Output {
    let dir = tempfile::tempdir().unwrap();
    let mut command = program.command();
    for (name, text) in [("net", net), ("node", node), ("trips", trips)] {
        fs::write(dir.path().join(name), text).unwrap();
        command.arg(format!("--{name}")).arg(name);
    }
    common::run(command.args(options).current_dir(&dir))
}

fn run(files: [&str; 3]) -> Output {
    run_on(&TRAFFIC, files, &["--threads", "1"])
}

#[track_caller]
fn assert_result(output: Output, expected: &str) {
    let stdout = output.success().stdout;
    assert_eq!(stdout.split("checksum: ").next(), Some(expected));
}

#[track_caller]
fn assert_refused(output: Output, code: i32, cause: &str) {
    let output = output.failure(code, cause);
    assert_eq!((output.stdout.as_str(), output.stderr.lines().count()), ("", 1), "{output:?}");
}

#[test]
fn a_bottleneck_delays_the_second_vehicle() {
    let output = run([NET, NODE, TRIPS]);
    assert_eq!(output.statistic("peak_vehicles"), 1.0);
    assert_result(output, RESULT);
}

#[test]
fn first_thru_node_and_time_unit_apply() {
    let net = NET.replace("<FIRST THRU NODE> 4", "<FIRST THRU NODE> 1");
    let result = |mean| format!("trips completed: 2\nmean travel time: {mean}.000 s\n");
    assert_result(run([&net, NODE, TRIPS]), &result(1 + 6 + 6));
    assert_result(
        run_on(&TRAFFIC, [&net, NODE, TRIPS], &["--time-unit", "30"]),
        &result(1 + 3 + 3),
    );
}

#[test]
fn fractions_add_up_and_intrazonal_trips_count() {
    // One trip each, of 0, 151 and 7 seconds.
    let trips = "Origin 1\n1 : 1.4; 2 : 0.3; 3 : 1.3;\n";
    assert_result(run([NET, NODE, trips]), "trips completed: 3\nmean travel time: 52.667 s\n");
    let none = "Origin 1\n2 : 0;\n";
    assert_result(run([NET, NODE, none]), "trips completed: 0\nmean travel time: 0.000 s\n");
}

/// A congested square of streets with equal paths, and trips between all its nodes.
fn mesh() -> [String; 3] {
    const SIDE: u32 = 6;
    let [mut net, mut node, mut trips] = [const { String::new() }; 3];
    for from in 0..SIDE * SIDE {
        writeln!(node, "{} {} {}", from + 1, from % SIDE, from / SIDE).unwrap();
        writeln!(trips, "Origin {}", from + 1).unwrap();
        for to in 0..SIDE * SIDE {
            writeln!(trips, "{} : 25.5;", to + 1).unwrap();
            if (from % SIDE).abs_diff(to % SIDE) + (from / SIDE).abs_diff(to / SIDE) == 1 {
                writeln!(net, "{} {} 2000 1 {}", from + 1, to + 1, (from + to) % 3).unwrap();
            }
        }
    }
    [net, node, trips]
}

#[test]
fn output_is_the_same_for_any_thread_count_and_on_legacy() {
    let flags = ["-Ic_examples/traffic", "-Ibenches/legacy", "-DTRAFFIC_NO_CELLS"];
    let legacy = Build::new("traffic_legacy", &SOURCES).flags(&flags).without_worldgate().compile();
    let mesh = mesh();
    let files = mesh.each_ref().map(String::as_str);
    let expected = run_on(&legacy, files, &["--threads", "2"]).success().stdout;
    assert!(expected.starts_with("trips completed: 33048\n"), "{expected}");
    for threads in ["1", "2", "8"] {
        assert_eq!(run_on(&TRAFFIC, files, &["--threads", threads]).success().stdout, expected);
    }
    assert_eq!(run_on(&TRAFFIC, files, &["--no-cells"]).success().stdout, expected);

    let reversed = files[0].lines().rev().collect::<Vec<_>>().join("\n");
    assert_eq!(run([&reversed, files[1], files[2]]).success().stdout, expected);
}

#[test]
fn the_grid_city_has_a_rush_hour() {
    let output = TRAFFIC.run(&["--no-cells"]).success();
    assert!(output.stdout.starts_with("trips completed: 150000\n"), "{}", output.stdout);
    assert!((20_000.0..50_000.0).contains(&output.statistic("peak_vehicles")));
}

#[test]
fn cells_follow_the_rush_hour_and_change_nothing() {
    let plain = TRAFFIC.run(&["--no-cells"]).success();
    let mut command = TRAFFIC.command();
    let cells = common::run(command.env("WORLDGATE_FLAGS", "DISABLE_ASYNC_CELLS")).success();
    assert_eq!(cells.stdout, plain.stdout);
    assert!(cells.statistic("splits") > 0.0 && cells.statistic("merges") > 0.0, "{cells:?}");
    assert_eq!(cells.statistic("initialised"), cells.statistic("deinitialised"));
}

#[test]
fn files_are_read_as_people_save_them() {
    let changes: [fn(&str) -> String; 11] = [
        |text| text.replace('\n', "\r\n"),
        |text| text.replace('\n', "\r"),
        |text| text.replace('\n', "\n\t;\n\n"),
        |text| format!("\u{feff}{}", text.trim_end()),
        |text| format!("2024 model of the town\n~ links from A to B\n{text}"),
        |text| text.to_uppercase(),
        |text| text.to_lowercase(),
        |text| text.replace(';', ""),
        |text| text.replace('\t', "  "),
        |text| text.replace('\t', ","),
        |text| text.replace('\t', ";"),
    ];
    for change in changes {
        let files = [NET, NODE, TRIPS].map(change);
        assert_result(run(files.each_ref().map(String::as_str)), RESULT);
    }
}

#[test]
fn headers_name_the_columns() {
    for net in [
        "Free Flow Time (min),Term node,Init node,Capacity (veh/h)\n0,4,1,1800\n2.5,2,4,1\n",
        "~ Free Flow Time Term node Init node Capacity\n0 4 1 1.8e+003\n2.5 2 4 1 ~ a bridge\n",
        "\"name\",\"from\",\"to\",\"fftt\",\"capacity\"\n\"A1\",1,4,0,1800\n\"A2\",4,2,2.5,1\n",
        "1 2146237932 1800 9 0\n2146237932 2 1 9 2.5\n",
    ] {
        assert_result(run([net, "1 0 0\n2 0 1\n4 1 0\n2146237932 1 1\n", TRIPS]), RESULT);
    }
}

#[test]
fn placeholder_capacities_come_from_the_delay_function() {
    // The second link's b is 0.15 / 1800^4, so the two trips do not meet.
    let rows = "1 4 1 9 0 0 0\n4 2 1 9 2.5 1.4289e-14 4\n";
    let node = "1 0 0\n2 0 1\n4 1 0\n";
    let free = "trips completed: 2\nmean travel time: 151.000 s\n";
    assert_result(run([rows, node, TRIPS]), free);
    let header = "~ init_node term_node capacity length free_flow_time";
    assert_result(run([&format!("{header} b power\n{rows}"), node, TRIPS]), free);
    assert_result(run([&format!("{header} toll speed\n{rows}"), node, TRIPS]), RESULT);
    assert_result(run([&rows.replace("1.4289e-14", "0.15"), node, TRIPS]), RESULT);
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let bridge = "4\t5\t1\t9\t2\t";
    for (file, old, new, cause) in [
        (0, NET, "", "net: no links found"),
        (0, bridge, "4\t5\t0\t9\t2\t", "net:10: the capacity '0' is outside the limits, 0.001"),
        (0, bridge, "4\t5\t1\t9\t-2\t", "net:10: the free-flow time '-2' is outside"),
        (0, bridge, "4\t5\t1\t9\tnan\t", "net:10: the free-flow time 'nan' is outside"),
        (0, bridge, "4\t5\t1,800\t9\t2\t", "net:10: the capacity '1,800' is not a number"),
        (0, NET, "1,2,about 1800,9,10", "with other separators in '1,2,about 1800,9,10'"),
        (0, bridge, "4\t5.5\t1\t9\t2\t", "net:10: the term node '5.5' is not a whole number"),
        (0, bridge, "4\t5\t\t9\t2\t", "net:10: expected 6 values but found 5"),
        (0, "\t9\t", "\t\t", "net:8: expected 6 values but found 5"),
        (0, "\tcapacity", "", "net:7: the header has no column for the capacity"),
        (0, "LINKS> 6", "LINKS> 7", "net: <NUMBER OF LINKS> is 7, but the file has 6"),
        (0, "LINKS> 6", "LINKS> 1e12", "net:4: <NUMBER OF LINKS> '1e12' is outside the limits"),
        (0, "NODES> 5", "NODES> 4", "net: <NUMBER OF NODES> is 4, but the links join 5"),
        (0, "<", "\0<", "net: not plain text"),
        (1, "5\t8\t1\t;\n", "", "node: node 5 has no coordinates"),
        (1, "5\t8", "4\t8", "node:6: node 4 already has other coordinates"),
        (1, "-2.5", "-2,5", "node:4: y '-2,5' is not a number"),
        (2, TRIPS, "", "trips: no 'Origin' line found"),
        (2, "Origin \t1", "", "trips:6: expected 'Origin' above"),
        (2, "2 :   2.0;", "", "trips: <TOTAL OD FLOW> is 2, but the flows add up to 0"),
        (2, "2.0;", "", "trips:6: the flow is missing"),
        (2, "2.0;", "1e18;", "trips:6: the flow '1e18' is outside the limits, 0 to 100000000"),
        (2, "2.0;", "9e7; 3 : 9e7;", "trips:6: more trips than the limit of 100000000"),
        (2, "2 :", "9 :", "trips:6: zone 9 has trips, but no link touches it"),
        (2, "Origin \t1", "Origin 2\n3 : 0.5;\nOrigin 1", "from node 2 to node 3, but no path"),
    ] {
        let mut files = [NET, NODE, TRIPS];
        let changed = files[file].replace(old, new);
        files[file] = &changed;
        assert_refused(run(files), 1, cause);
    }
    assert_refused(TRAFFIC.run(&["--net", "nowhere", "--trips", "x"]), 1, "nowhere: No such file");
    assert_refused(TRAFFIC.run(&["--net", "docs", "--trips", "x"]), 1, "docs: Is a directory");
}

#[test]
fn a_queue_that_outlasts_the_clock_is_an_error() {
    let files = ["1 2 0.001 1 1\n", NODE, "Origin 1\n2 : 1000;\n"];
    run(files).failure(1, "the link from node 1 to node 2 cannot carry its traffic");
}

#[test]
fn a_wrong_command_line_exits_with_2() {
    for (arguments, cause) in [
        (&["--fast"][..], "unknown option '--fast'"),
        (&["--threads"], "--threads needs a value"),
        (&["--threads", "0"], "--threads takes a whole number from 1 to 1024, not '0'"),
        (&["--threads", "2.5"], "not '2.5'"),
        (&["--init-ms", "soon"], "--init-ms takes a number from 0 to 60000, not 'soon'"),
        (&["--net", "x"], "--trips is missing"),
        (&["--node", "x"], "--net is missing"),
    ] {
        assert_refused(TRAFFIC.run(arguments), 2, cause);
    }
    assert!(TRAFFIC.run(&["--help"]).success().stdout.starts_with("Usage: traffic"));
}
