//! Signals, as messages.

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use nix::libc;
use nix::sys::signal::Signal::{self, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;
use signal_hook::iterator::{Handle, Signals};

use crate::exit::Failure;

/// The signals that ask a process to end.
pub const ENDING: [Signal; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

pub struct Inbox {
    handle: Handle,
    received: Receiver<Signal>,
}

impl Inbox {
    /// Starts catching the signals in [`ENDING`].
    pub fn open() -> Result<Self, Failure> {
        let mut signals = Signals::new([0; 0]).map_err(Failure::io("catch signals"))?;
        let (sender, received) = mpsc::channel();
        let handle = signals.handle();
        std::thread::spawn(move || {
            let mut known = signals.forever().filter_map(|n| Signal::try_from(n).ok());
            known.try_for_each(|signal| sender.send(signal))
        });
        let inbox = Self { handle, received };
        inbox.catch(&ENDING)?;
        Ok(inbox)
    }

    /// A signal that is ignored, as under `nohup`, stays so, and a job inherits that.
    pub fn catch(&self, signals: &[Signal]) -> Result<(), Failure> {
        let mut wanted = signals.iter().filter(|&&it| it == SIGCHLD || !ignored(it));
        wanted
            .try_for_each(|&signal| self.handle.add_signal(signal as i32))
            .map_err(Failure::io("catch signals"))
    }

    pub fn next(&self, patience: Duration) -> Option<Signal> {
        self.received.recv_timeout(patience).ok()
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.handle.close();
    }
}

/// Has each signal in [`ENDING`] raise `stop` as it arrives. The result holds its number, or 0.
pub fn raise_on_ending(stop: &Arc<AtomicBool>) -> Result<Arc<AtomicUsize>, Failure> {
    let number = Arc::default();
    for &signal in ENDING.iter().filter(|&&it| !ignored(it)) {
        flag::register_usize(signal as i32, Arc::clone(&number), signal as usize)
            .and_then(|_| flag::register(signal as i32, Arc::clone(stop)))
            .map_err(Failure::io("catch signals"))?;
    }
    Ok(number)
}

/// From now on a signal ends this process, after a moment for a last request to get through.
pub fn exit_on_signal() {
    let Ok(inbox) = Inbox::open() else { return };
    std::thread::spawn(move || {
        if let Some(signal) = inbox.next(Duration::MAX) {
            std::thread::sleep(Duration::from_secs(2));
            std::process::exit(Failure::signal(signal as i32).exit_code().into());
        }
    });
}

fn ignored(signal: Signal) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action, sigaction only fills in the current one, and all zeros is a
    // valid value should it fail.
    unsafe {
        libc::sigaction(signal as i32, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// Calls `send` while `signal` has its default effect on this process.
pub fn uncaught(signal: Signal, send: impl FnOnce()) {
    use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, sigaction};
    let default = SigAction::new(SigHandler::SigDfl, SaFlags::empty(), SigSet::empty());
    // SAFETY: the default action runs no code of ours, and the other is the one that was there.
    if let Ok(before) = unsafe { sigaction(signal, &default) } {
        send();
        let _ = unsafe { sigaction(signal, &before) };
    }
}
