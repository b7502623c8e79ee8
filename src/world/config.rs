//! What a World is made with.

use super::cores::{self, MAX_THREADS};
use super::os;
use crate::error::require;
use crate::{Result, environment, host_io};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

const LEAST_STACK: usize = 256 << 10;
const LEAST_DEFAULT_STACK: usize = 8 << 20;
const MOST_STACK: usize = 1 << 40;

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    /// Something that the user should look at.
    Warning,
    /// Something worth knowing about a healthy run.
    Info,
}

/// Receives log lines, from any thread.
pub type Log = Arc<dyn Fn(LogLevel, &str) + Send + Sync>;

pub(super) fn log_to_stderr(_: LogLevel, line: &str) {
    host_io::tell_user(line);
}

/// The defaults that the environment can change.
struct Defaults {
    threads: Option<usize>,
    pin: bool,
    /// The least important level that is written, if any is.
    log: Option<LogLevel>,
}

impl Defaults {
    const PLAIN: Self = Self { threads: None, pin: false, log: Some(LogLevel::Warning) };

    fn from_environment() -> Result<Self> {
        let count = |text: &str| text.parse().ok().filter(|n| (1..=MAX_THREADS).contains(n));
        let counts = format!("a whole number from 1 to {MAX_THREADS}");
        let level = |word: &str| match word {
            "off" => Some(None),
            "warning" => Some(Some(LogLevel::Warning)),
            "info" => Some(Some(LogLevel::Info)),
            _ => None,
        };
        let log = environment::read("WORLDGATE_LOG", "off, warning or info", level)?;
        Ok(Self {
            threads: environment::read("WORLDGATE_THREADS", &counts, count)?,
            pin: environment::switch("WORLDGATE_PIN")?,
            log: log.unwrap_or(Self::PLAIN.log),
        })
    }
}

/// The settings of a [`World`](super::World). `WORLDGATE_THREADS`, `WORLDGATE_PIN` and
/// `WORLDGATE_LOG` change the defaults.
#[derive(Clone)]
pub struct Config {
    /// Workers, the driving thread included. The default is `cores`, or `OMP_NUM_THREADS` if less.
    pub threads: usize,
    /// Cores that the World may assume. The default follows the affinity mask and the CPU quota.
    /// Workers spin only if each has one, and `parallel_for` uses no more workers than this.
    pub cores: usize,
    /// Stack of each library thread. The default is `ulimit -s`, and at least 8 MiB.
    pub stack_bytes: usize,
    /// Pins library worker `i` to the `i`-th core of the affinity mask. The caller is not pinned.
    pub pin: bool,
    /// Drives the World from a library thread, while the caller sleeps.
    pub own_driver: bool,
    /// How long a worker of a failed world goes on waiting for a lock or a gate.
    pub grace: Duration,
    /// A callback that runs for this long is named in the log, once. Zero turns that off.
    pub stuck_after: Duration,
    /// The default writes warnings to standard error.
    pub log: Log,
}

impl Default for Config {
    fn default() -> Self {
        Self::for_cores(cores::count())
    }
}

impl Config {
    /// The defaults for so many cores. It saves counting them, which takes as long as starting a
    /// thread.
    pub(crate) fn for_cores(cores: usize) -> Self {
        // A bad value is passed over here, and reported when a World is made.
        let Defaults { threads, pin, log } =
            Defaults::from_environment().unwrap_or(Defaults::PLAIN);
        let openmp_limit = if cores > 1 { cores::openmp_limit() } else { None };
        Self {
            threads: threads.unwrap_or(cores.min(openmp_limit.unwrap_or(cores))),
            cores,
            stack_bytes: os::host_stack_bytes().clamp(LEAST_DEFAULT_STACK, MOST_STACK),
            pin,
            own_driver: false,
            grace: Duration::from_secs(1),
            stuck_after: Duration::from_secs(60),
            log: Arc::new(move |level, line| {
                if Some(level) <= log {
                    log_to_stderr(level, line);
                }
            }),
        }
    }

    /// The defaults, with this many workers.
    pub fn with_threads(threads: usize) -> Self {
        Self { threads, ..Self::default() }
    }

    /// Refuses bad values in the environment, and logs where it disagrees with these settings.
    pub(super) fn check_environment(&self) -> Result {
        let Self { threads, cores, pin, log, .. } = self;
        let asked = Defaults::from_environment()?;
        if let Some(asked) = asked.threads.filter(|asked| asked != threads) {
            let line = format!("WORLDGATE_THREADS is {asked}, but the program has set {threads}");
            log(LogLevel::Warning, &line);
        }
        // Only the first World of a process looks, since a launcher binds a process once.
        static LOOKED_AT_BINDING: OnceLock<()> = OnceLock::new();
        if LOOKED_AT_BINDING.set(()).is_ok() {
            let wanted = asked.threads.or_else(cores::openmp_limit).unwrap_or(MAX_THREADS);
            if let Some(line) = cores::binding_advice(wanted) {
                log(LogLevel::Warning, &line);
            }
        }
        if asked.log == Some(LogLevel::Info) {
            log(LogLevel::Info, &format!("a new world: threads={threads} cores={cores} pin={pin}"));
        }
        Ok(())
    }

    pub(super) fn check(&self) -> Result {
        for (name, count) in [("threads", self.threads), ("cores", self.cores)] {
            require!(
                (1..=MAX_THREADS).contains(&count),
                "{name} is {count}, but must be from 1 to {MAX_THREADS}"
            );
        }
        require!(
            (LEAST_STACK..=MOST_STACK).contains(&self.stack_bytes),
            "stack_bytes is {}, but must be from {LEAST_STACK} to {MOST_STACK}",
            self.stack_bytes
        );
        Ok(())
    }
}
