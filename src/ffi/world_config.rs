//! The settings of a World.

use super::flags::check_flags;
use super::pointer::{Growable, User, seconds, write_growable};
use super::status::{c_string, guard, wg_status};
use crate::Result;
use crate::world::{Config, LogLevel};
use std::ffi::{c_char, c_void};
use std::sync::Arc;

/// Pins library worker `i` to the `i`-th core of the affinity mask. The caller is not pinned.
pub const WG_WORLD_PIN: u64 = 1;
/// Worker 0 and the serial phase run on a library thread, while the caller sleeps.
pub const WG_WORLD_OWN_DRIVER: u64 = 2;

/// Something that the user should look at.
pub const WG_LOG_WARNING: i32 = 1;
/// Something worth knowing about a healthy run.
pub const WG_LOG_INFO: i32 = 2;

/// Receives a log line, from any thread. The text is valid during the call.
pub type wg_log_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, level: i32, line: *const c_char)>;

/// The settings of a World. Start from `wg_world_config_init`, whose defaults follow
/// `WORLDGATE_THREADS` and `WORLDGATE_PIN`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct wg_world_config {
    /// The size of this struct.
    pub size: usize,
    /// Workers, from 1 to 4096, the driving thread included. The default is `cores`, or
    /// `OMP_NUM_THREADS` if that is less.
    pub threads: u32,
    /// Cores that the World may assume. The default follows the affinity mask and the CPU quota.
    /// Workers spin only if each has one, and a loop uses no more workers than this.
    pub cores: u32,
    /// `WG_WORLD_...` bits.
    pub flags: u64,
    /// Stack of each library thread. The default is `ulimit -s`, and at least 8 MiB.
    pub stack_bytes: usize,
    /// How long a thread of a failed world goes on waiting for a lock or a gate. Default 1.
    pub grace_seconds: f64,
    /// A callback that runs for this long is named in the log, once. Default 60; 0 is never.
    pub stuck_seconds: f64,
    /// Null writes to standard error: warnings, or what `WORLDGATE_LOG` asks for.
    pub log: wg_log_fn,
    /// Passed to `log`, until the World is destroyed.
    pub log_user: *mut c_void,
}

// SAFETY: it is `repr(C)`, begins with its size, ends without padding and holds only plain values.
unsafe impl Growable for wg_world_config {
    const NAME: &str = "wg_world_config";
}

impl Default for wg_world_config {
    fn default() -> Self {
        let config = Config::default();
        Self {
            size: size_of::<Self>(),
            threads: config.threads as u32,
            cores: config.cores as u32,
            flags: if config.pin { WG_WORLD_PIN } else { 0 },
            stack_bytes: config.stack_bytes,
            grace_seconds: config.grace.as_secs_f64(),
            stuck_seconds: config.stuck_after.as_secs_f64(),
            log: None,
            log_user: std::ptr::null_mut(),
        }
    }
}

impl wg_world_config {
    pub(super) fn convert(self) -> Result<Config> {
        check_flags("wg_world_config.flags", self.flags, WG_WORLD_PIN | WG_WORLD_OWN_DRIVER)?;
        let user = User(self.log_user);
        Ok(Config {
            threads: self.threads as usize,
            cores: self.cores as usize,
            stack_bytes: self.stack_bytes,
            pin: self.flags & WG_WORLD_PIN != 0,
            own_driver: self.flags & WG_WORLD_OWN_DRIVER != 0,
            grace: seconds(self.grace_seconds, "grace_seconds")?,
            stuck_after: seconds(self.stuck_seconds, "stuck_seconds")?,
            log: match self.log {
                None => Config::for_cores(1).log,
                Some(log) => Arc::new(move |level, line| {
                    let level = match level {
                        LogLevel::Warning => WG_LOG_WARNING,
                        LogLevel::Info => WG_LOG_INFO,
                    };
                    let _mode = crate::float_mode::host();
                    // SAFETY: the user's callback, with the arguments that the header describes.
                    unsafe { log(user.get(), level, c_string(line).as_ptr()) }
                }),
            },
        })
    }
}

/// Fills `*config` with the defaults. Pass `sizeof *config`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wg_world_config_init(
    config: *mut wg_world_config,
    size: usize,
) -> wg_status {
    // SAFETY: promised by the caller.
    guard(|| unsafe { write_growable(config, size, wg_world_config::default()) })
}
