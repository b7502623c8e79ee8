//! The replay in headless Chromium.

use crate::common::run;
use crate::spaces::{cloud, recording_world};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use worldgate::Error;
use worldgate::world::World;

const HOSTILE: &str = "</script><!--<script><img src=x onerror=alert(1)> \"'&amp;";

/// Opens the World's replay, and runs one function of `page.js` in it.
fn check_in_browser(world: &World, function: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("replay.html");
    world.write_replay(&path).unwrap();
    let page = fs::read_to_string(&path).unwrap();
    assert!(!page.contains("http:") && !page.contains("https:") && !page.contains("<!--"));
    let text = serde_json::to_string(HOSTILE).unwrap().replace('<', "\\u003c");
    let checks = format!("{}\nreport(() => {function}({text}));", include_str!("page.js"));
    fs::write(&path, format!("{page}<script type=\"module\">{checks}</script>")).unwrap();

    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
    browser.args(["--disable-background-networking", "--disable-component-update"]);
    browser.args(["--disable-sync", "--window-size=1200,800", "--virtual-time-budget=5000"]);
    // Chromium's sandbox refuses to start as root.
    browser.args((path.metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    let dom = run(browser.arg("--dump-dom").arg(format!("file://{}", path.display()))).success();
    let title = dom.stdout.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    assert_eq!(title.map(|title| title.0), Some("passed"), "{}", dom.stderr);
}

#[test]
fn the_controls_work_and_text_stays_text() {
    let world = recording_world(1);
    let spaces = [cloud(&world, 3, 1000, 0.5), cloud(&world, 2, 10, 0.0)];
    world.span(HOSTILE, || spaces[0].run(30)).unwrap();
    world.fail(Error::callback(HOSTILE));
    check_in_browser(&world, "withCells");
}

#[test]
fn a_world_without_cells_shows_its_report() {
    let world = recording_world(1);
    world.span(HOSTILE, || world.init_workers(|_| Ok(()))).unwrap();
    check_in_browser(&world, "withoutCells");
}
