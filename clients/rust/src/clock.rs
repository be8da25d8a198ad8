//! A monotonic clock that goes on while the machine sleeps, which `Instant` on Unix does not.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// Timers stand still during sleep too, so whoever waits for a deadline looks again this often.
pub const LOOK_EVERY: Duration = Duration::from_millis(250);

/// Now, on this clock. It runs ahead of `Instant::now` by the time spent asleep.
pub fn now() -> Instant {
    Instant::now() + slept()
}

/// An instant of this clock, as one to compare with `Instant::now`.
pub fn to_std(instant: Instant) -> Instant {
    instant.checked_sub(slept()).unwrap_or_else(Instant::now)
}

fn slept() -> Duration {
    static START: LazyLock<(Instant, Option<Duration>)> =
        LazyLock::new(|| (Instant::now(), counting_sleep()));
    static SLEPT_MS: AtomicU64 = AtomicU64::new(0);
    let (awake_start, start) = *START;
    let passed = counting_sleep().zip(start).map(|(now, start)| now - start);
    // A delay between the two readings can only make this too small, so the most seen is right.
    let slept = passed
        .unwrap_or_default()
        .saturating_sub(awake_start.elapsed());
    let ms = slept.as_millis() as u64;
    Duration::from_millis(SLEPT_MS.fetch_max(ms, Ordering::Relaxed).max(ms))
}

/// The system's clock that counts sleep, where `Instant` is not that clock already. Every process
/// reads the same time from it.
pub fn counting_sleep() -> Option<Duration> {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    return nix::time::ClockId::CLOCK_BOOTTIME
        .now()
        .ok()
        .map(Into::into);
    #[cfg(target_vendor = "apple")]
    return nix::time::ClockId::CLOCK_MONOTONIC
        .now()
        .ok()
        .map(Into::into);
    #[allow(unreachable_code)]
    None
}
