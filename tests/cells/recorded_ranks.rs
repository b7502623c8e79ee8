//! The files of a run on several ranks. The environment names them, so each run is a child process.

use crate::common::recorded::{files, named, replay, timeline};
use crate::common::{Program, run};
use tempfile::TempDir;

fn recorded(test: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Program { path: std::env::current_exe().unwrap() }.command();
    command.args(["--exact", test]).current_dir(&folder);
    run(command.env("WORLDGATE_TRACE", "t.json").env("WORLDGATE_REPLAY", "r.html")).success();
    folder
}

#[test]
fn rank_0_writes_one_timeline_and_one_replay_for_all() {
    let folder = recorded("rank_layouts::no_rank_ever_holds_all_entities");
    // The ranks are worlds of one process here, so rank 0's files may have a number.
    let [page, trace] = &files(folder.path())[..] else { panic!("{:?}", files(folder.path())) };
    let events = timeline(&folder.path().join(trace));
    let processes = named(&events, "process_name");
    let names = Vec::from_iter(processes.iter().map(|process| &process["args"]["name"]));
    assert_eq!(names, ["rank 0", "rank 1", "rank 2", "rank 3"]);
    assert_eq!(named(&events, "tick").len(), 4 * 10);

    let page = replay(&folder.path().join(page));
    assert!(page["report"].as_str().unwrap().contains("rank 3"));
    let last = &page["spaces"][0]["frames"][9];
    let parts = last["parts"].as_array().unwrap();
    let cells = Vec::from_iter(parts.iter().flat_map(|part| part["cells"].as_array().unwrap()));
    let entities: u64 = cells.iter().map(|cell| cell[3].as_u64().unwrap()).sum();
    assert_eq!(parts.len(), 4);
    assert!(last["counters"]["live"] == cells.len() && last["counters"]["entities"] == entities);
}

#[test]
fn after_a_failure_each_rank_also_writes_its_own() {
    let folder = recorded("rank_failures::a_failure_on_one_rank_is_returned_on_every_rank");
    let traces = Vec::from_iter(files(folder.path()).into_iter().filter(|f| f.ends_with(".json")));
    assert_eq!(traces.iter().filter(|file| file.contains(".rank-2.")).count() * 3, traces.len());
    for file in traces {
        let events = timeline(&folder.path().join(&file));
        let ranks = if file.contains(".rank-") { 1 } else { 3 };
        assert_eq!(named(&events, "failure").len(), ranks, "{file}");
    }
}
