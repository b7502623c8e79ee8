//! A job whose rank is killed, and which resumes from its last checkpoint.

use crate::common::mpi::Mpi;
use crate::examples::{SWARM, flock, run};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

/// The newest process that runs `program` and has this argument.
fn rank_of(program: &Path, argument: &Path) -> i32 {
    let is_one = |process: &i32| {
        let line = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
        let mut words = line.split(|&byte| byte == 0);
        words.next() == Some(program.as_os_str().as_bytes())
            && words.any(|word| word == argument.as_os_str().as_bytes())
    };
    let names = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().file_name());
    names.filter_map(|name| name.to_str()?.parse().ok()).filter(is_one).max().unwrap()
}

#[test]
fn a_killed_rank_ends_the_job_and_resuming_gives_the_uninterrupted_result() {
    let (birds, _) = flock();
    let start = format!("{} --radius 9", birds.path().display());
    for ((mpi, swarm), ranks) in Mpi::BOTH.into_iter().zip(&*SWARM).zip([2, 4]) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run");
        let saving = format!("--split-at 60 --checkpoint {} --checkpoint-every 3", path.display());
        let endless = format!("{start} --ticks 1000000000 {saving}");
        let killed = std::thread::scope(|scope| {
            let job = scope.spawn(|| run(mpi.start(3, swarm), &endless));
            while !path.exists() {
                assert!(!job.is_finished(), "{:?}", job.join());
                std::thread::sleep(Duration::from_millis(1));
            }
            // SAFETY: it takes no pointer, and only this job has the checkpoint's path.
            assert_eq!(unsafe { libc::kill(rank_of(&swarm.path, &path), libc::SIGKILL) }, 0);
            job.join().unwrap()
        });
        assert_ne!(killed.code, Some(0));

        let resume = format!("--resume {} --radius 9", path.display());
        let refusal = run(swarm.command(), &format!("{resume} --ticks 0")).failure(1, "at tick");
        let saved: u64 = refusal.stderr.split_whitespace().last().unwrap().parse().unwrap();
        let end = format!("--ticks {}", saved + 10);
        let resumed = run(mpi.start(ranks, swarm), &format!("{resume} {end} {saving}")).success();
        assert_eq!(
            resumed.stdout,
            run(swarm.command(), &format!("{start} {end}")).success().stdout
        );
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_resumed_run_can_grow_and_its_recruits_take_part_in_checkpoints() {
    let ((_birds, start), folder, swarm) = (flock(), tempfile::tempdir().unwrap(), &SWARM[0]);
    let path = folder.path().join("run").display().to_string();
    run(swarm.command(), &format!("{start} --ticks 2 --checkpoint {path}")).success();
    let resume = format!("--resume {path} --radius 9 --split-at 60");
    let growing = "--max-workers 40 --max-ranks 2 --tick-ms 10 --checkpoint-every 50";
    // A recruit joins when it is ready, so try longer and longer runs.
    let grown = [100, 300, 900, 2700].into_iter().find(|ticks| {
        let arguments = format!("{resume} --ticks {ticks} {growing} --checkpoint {path}");
        run(Mpi::OpenMpi.with_slots(1, 2, swarm), &arguments).success().statistic("ranks") == 2.0
    });
    let end = format!("--ticks {}", grown.unwrap() + 5);
    let resumed = run(swarm.command(), &format!("{resume} {end}")).success();
    assert_eq!(resumed.stdout, run(swarm.command(), &format!("{start} {end}")).success().stdout);
}
